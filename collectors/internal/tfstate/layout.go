package tfstate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"driftaudit/audit/snapshot"
)

// instance is one object of a resource, from either layout.
type instance struct {
	address, mode, resourceType, provider string
	deposed                               bool
	attributes                            *attributes
	// flaw says what is malformed, if anything.
	flaw string
}

// rawInstance is an entry of "instances" in a state file.
type rawInstance struct {
	Index      json.RawMessage `json:"index_key"`
	Deposed    string          `json:"deposed"`
	Attributes *attributes     `json:"attributes"`
	flaw       string
}

// rawResource reads an entry of "resources" in a state file. Its keys may come
// in any order, so instances that precede the type and the name must wait.
func (p *parser) rawResource() error {
	var module, mode, resourceType, name, provider, flaw string
	header := map[string]*string{"module": &module, "mode": &mode, "type": &resourceType, "name": &name, "provider": &provider}
	var waiting []rawInstance
	first := len(p.entries)
	add := func(raw rawInstance) {
		address := resourceType + "." + name + indexSuffix(raw.Index)
		p.add(instance{address, mode, resourceType, provider, raw.Deposed != "", raw.Attributes, cmp.Or(flaw, raw.flaw)})
	}
	readInstance := func() (err error) {
		var raw rawInstance
		raw.flaw, err = p.decode(&raw)
		if mode != "" && resourceType != "" && name != "" && provider != "" {
			add(raw)
		} else {
			waiting = append(waiting, raw)
		}
		return err
	}
	err := p.object(func(key string) error {
		if target := header[key]; target != nil {
			mismatch, err := p.decode(target)
			flaw = cmp.Or(flaw, mismatch)
			return err
		}
		if key != "instances" {
			return p.skip()
		}
		err := p.array(readInstance)
		if errors.Is(err, errShape) {
			waiting, err = []rawInstance{{flaw: "its instances are not a list"}}, nil
		}
		return err
	})
	if errors.Is(err, errShape) {
		waiting, err = []rawInstance{{flaw: "it is not an object"}}, nil
	}
	for i := range waiting {
		add(waiting[i])
		waiting[i] = rawInstance{} // Its attributes are several times the size of what is kept.
	}
	for _, added := range p.entries[first:] {
		added.Address = strings.TrimPrefix(module+"."+added.Address, ".")
	}
	return err
}

// indexSuffix spells a count or for_each key as Terraform prints it.
func indexSuffix(index json.RawMessage) string {
	var key string
	var count int
	switch {
	case string(index) == "null":
	case json.Unmarshal(index, &key) == nil:
		return fmt.Sprintf("[%q]", key)
	case json.Unmarshal(index, &count) == nil:
		return fmt.Sprintf("[%d]", count)
	}
	return ""
}

// shownValues reads a member of "values" in the output of show -json.
func (p *parser) shownValues(key string) error {
	if key != "root_module" {
		return p.skip()
	}
	return p.shownModule()
}

func (p *parser) shownModule() error {
	return p.object(func(key string) error {
		switch key {
		case "resources":
			return p.array(p.shownResource)
		case "child_modules":
			return p.array(p.shownModule)
		}
		return p.skip()
	})
}

func (p *parser) shownResource() error {
	var shown struct {
		Address  string      `json:"address"`
		Mode     string      `json:"mode"`
		Type     string      `json:"type"`
		Provider string      `json:"provider_name"`
		Deposed  string      `json:"deposed_key"`
		Values   *attributes `json:"values"`
	}
	flaw, err := p.decode(&shown)
	p.add(instance{shown.Address, shown.Mode, shown.Type, shown.Provider, shown.Deposed != "", shown.Values, flaw})
	return err
}

// add records what an instance declares, if it is of a type that is compared.
func (p *parser) add(in instance) {
	p.notePlace(in)
	converter, compared := converters[in.resourceType]
	switch {
	case in.mode == "data", !compared && in.resourceType != "":
		return
	case in.deposed && converter.kind != snapshot.KindRule:
		return
	case !compared:
		p.addUnknown(in)
		return
	}
	d, keep := converter.declare(in)
	if keep {
		d.Tool, d.Source, d.Address = snapshot.Terraform, p.source, in.address
		p.entries = append(p.entries, &entry{d, in.provider})
	}
}

// addUnknown records an entry without a type. One stands for all in a row.
func (p *parser) addUnknown(in instance) {
	if last := len(p.entries) - 1; last >= 0 && p.entries[last].Kind == "" {
		return
	}
	d := snapshot.Declaration{Tool: snapshot.Terraform, Source: p.source, Address: cmp.Or(strings.Trim(in.address, "."), "a resource"),
		Unresolved: "it has no type", Rules: anyRule()}
	p.entries = append(p.entries, &entry{d, in.provider})
}
