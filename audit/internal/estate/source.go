package estate

import (
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// Source is what a node launches from: a template version, a launch
// configuration or, with neither, EKS's defaults.
type Source struct {
	snapshot.Launch
	Template      *snapshot.Template
	Configuration *snapshot.LaunchConfiguration
	// Doubt is set when it could not be read.
	Doubt *snapshot.Failure
}

func (s *Source) String() string {
	switch {
	case s.Template != nil:
		return fmt.Sprintf("launch template %s (%s) version %d", s.Template.ID, s.Template.Name, s.Template.Version)
	case s.Configuration != nil:
		return "launch configuration " + s.Configuration.Name
	}
	return "EKS's default launch settings"
}

func (r *Region) indexSources() {
	r.sources = map[snapshot.TemplateRef]*Source{{}: {}}
	for i := range r.Templates {
		source := &Source{Launch: r.Templates[i].Launch, Template: &r.Templates[i]}
		for _, ref := range r.Templates[i].Refs() {
			r.sources[ref] = source
		}
	}
	r.configurations = map[string]*Source{}
	for i := range r.LaunchConfigurations {
		c := &r.LaunchConfigurations[i]
		r.configurations[c.Name] = &Source{Launch: c.Launch, Configuration: c}
	}
}

// LaunchSource returns a template version or, if one is named, a launch configuration.
func (r *Region) LaunchSource(ref snapshot.TemplateRef, configuration string) *Source {
	if ref.ID == "" && configuration != "" {
		return r.launchConfiguration(configuration)
	}
	return r.template(ref)
}

func (r *Region) template(ref snapshot.TemplateRef) *Source {
	if r.sources[ref] == nil {
		r.sources[ref] = &Source{Doubt: r.Net.Unread(calls.DescribeLaunchTemplateVersions, ref.String(), "the template version was not found")}
	}
	return r.sources[ref]
}

func (r *Region) launchConfiguration(name string) *Source {
	if r.configurations[name] == nil {
		r.configurations[name] = &Source{Doubt: r.Net.Unread(calls.DescribeLaunchConfigurations, name,
			"the launch configuration that an instance came from no longer exists")}
	}
	return r.configurations[name]
}

// Declares returns the groups that source puts on the interface in a slot.
// It reports false where AWS does not document the outcome.
func (r *Region) Declares(g *NodeGroup, source *Source, slot snapshot.Slot) (groups []string, known bool) {
	card := slices.IndexFunc(source.Cards, func(c snapshot.Card) bool { return c.Slot == slot })
	anyCardHasGroups := slices.ContainsFunc(source.Cards, func(c snapshot.Card) bool { return len(c.Groups) > 0 })
	switch {
	case source.Doubt != nil, card >= 0 && source.Cards[card].Existing:
		return nil, false
	case card >= 0 && len(source.Cards[card].Groups) > 0:
		groups = source.Cards[card].Groups
	case slot != snapshot.Slot{}, anyCardHasGroups && len(source.Groups) == 0:
		return nil, false
	case len(source.Groups) > 0:
		groups = source.Groups
	case g.Kind == Managed:
		groups = []string{g.Cluster.Group}
	default:
		groups = []string{"default"}
	}
	groups = sets.Map(groups, func(name string) string { return r.groupID(g.Cluster.VPC, name) })
	if g.Managed != nil && g.Managed.RemoteAccessGroup != "" {
		groups = append(groups, g.Managed.RemoteAccessGroup)
	}
	return sets.Union(groups), !slices.Contains(groups, "")
}

// groupID resolves a group's name, which a template may use in a default VPC.
func (r *Region) groupID(vpc, nameOrID string) string {
	if strings.HasPrefix(nameOrID, "sg-") {
		return nameOrID
	}
	if i := slices.IndexFunc(r.Groups, func(g snapshot.Group) bool { return g.VPC == vpc && g.Name == nameOrID }); i >= 0 {
		return r.Groups[i].ID
	}
	return ""
}
