package audit

import (
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

// drift adds up the interfaces of one owner whose groups are not as declared.
type drift struct {
	p          *pass
	compared   int
	variants   []*variant
	interfaces []*snapshot.Interface
}

// variant is the interfaces that differ in the same way.
type variant struct {
	declared, actual []string
	interfaces       []*snapshot.Interface
}

// compare reports whether actual differs from declared, Firewall Manager's groups aside.
func (d *drift) compare(eni *snapshot.Interface, declared, actual []string) bool {
	d.compared++
	if d.p.SameGroups(declared, actual) {
		return false
	}
	declared, actual = d.p.OwnGroups(declared), d.p.OwnGroups(actual)
	i := slices.IndexFunc(d.variants, func(v *variant) bool { return slices.Equal(v.declared, declared) && slices.Equal(v.actual, actual) })
	if i < 0 {
		i, d.variants = len(d.variants), append(d.variants, &variant{declared: declared, actual: actual})
	}
	d.variants[i].interfaces, d.interfaces = append(d.variants[i].interfaces, eni), append(d.interfaces, eni)
	return true
}

func (d *drift) found() bool { return len(d.variants) > 0 }

func (d *drift) union(of func(*variant) []string) []string {
	return sets.Union(sets.Map(d.variants, of)...)
}

func (d *drift) declared() []string { return d.union(func(v *variant) []string { return v.declared }) }

// finding fills in what every comparison of groups reports.
func (d *drift) finding() Finding {
	actual := sets.Map(d.variants, func(v *variant) string {
		return fmt.Sprintf("%s on %d of %s.", d.p.labels(v.actual), len(v.interfaces), count(d.compared, "interface"))
	})
	return Finding{
		Missing:    d.union(func(v *variant) []string { return sets.Without(v.declared, v.actual) }),
		Unexpected: d.union(func(v *variant) []string { return sets.Without(v.actual, v.declared) }),
		Affected:   ids(d.interfaces),
		Attachment: d.p.attachment(d.variants[0].declared, d.variants[0].actual),
		Actual:     strings.Join(actual, " "),
		Verify:     d.p.showInterfaces(ids(d.interfaces)),
	}
}

// restore returns the commands that put the declared groups back on the first few interfaces.
func (d *drift) restore() []string {
	var commands []string
	for _, v := range d.variants {
		for _, eni := range v.interfaces[:min(len(v.interfaces), mostCommands-len(commands))] {
			firewallManagers := sets.Without(eni.Groups, d.p.OwnGroups(eni.Groups))
			commands = append(commands, d.p.setGroups(eni.ID, sets.Union(v.declared, firewallManagers)))
		}
	}
	return commands
}

// who traces the change on the interfaces or their instances.
func (d *drift) who() string {
	var resources []string
	for _, eni := range d.interfaces {
		resources = append(resources, eni.ID, eni.Instance)
	}
	return d.p.who(resources, attachmentChanges...)
}

// difference reads like "lack a and carry b", for a title.
func (p *pass) difference(f Finding) string {
	var parts []string
	if len(f.Missing) > 0 {
		parts = append(parts, "lack "+list(sets.Map(f.Missing, p.name)))
	}
	if len(f.Unexpected) > 0 {
		parts = append(parts, "carry "+list(sets.Map(f.Unexpected, p.name)))
	}
	return strings.Join(parts, " and ")
}
