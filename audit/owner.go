package audit

import (
	"fmt"
	"regexp"
	"slices"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

// editedGroup finds the group whose rules a fix's command changes.
var editedGroup = regexp.MustCompile(`--group-id (sg-\w+)`)

func ownerOf(d *snapshot.Declaration) *Owner {
	return &Owner{Tool: d.Tool, Source: d.Source, Address: d.Address}
}

func placeOf(d *snapshot.Declaration) string { return ownerOf(d).place() }

func (o *Owner) place() string {
	if o.Tool == snapshot.CloudFormation {
		return o.Address + " in stack " + o.Source
	}
	return o.Address + " in " + o.Source
}

// attribute names the code that declares a finding's resource, and whatever
// else its fix would change, so that the fix is made where it lasts.
func (p *pass) attribute(f *Finding) {
	if !hasDeclarations(p.audit) {
		return
	}
	owners := sets.Map(p.declarersOf(f.Resource), ownerOf)
	if f.Owner != nil {
		owners = []*Owner{f.Owner}
	} else if len(owners) > 0 {
		f.Owner = owners[0]
	}
	for _, command := range f.Fix.Commands {
		if match := editedGroup.FindStringSubmatch(command); match != nil && match[1] != f.Resource.ID {
			owners = append(owners, sets.Map(p.code().Find(match[1], snapshot.KindGroup), ownerOf)...)
		}
	}
	if len(owners) == 0 {
		return
	}
	undoer := "apply"
	if owners[0].Tool == snapshot.CloudFormation {
		undoer = "stack update"
	}
	f.Fix.Summary += fmt.Sprintf(" Make any lasting change in code, at %s, so that the next %s does not undo it.",
		list(withoutRepeats(sets.Map(owners, (*Owner).place))), undoer)
}

// declarersOf returns the declaration of a resource first, and then those that hold its settings.
func (p *pass) declarersOf(resource Resource) []*snapshot.Declaration {
	code := p.code()
	var found []*snapshot.Declaration
	switch kind := snapshot.Kind(resource.Type); kind {
	case snapshot.KindKey:
		found = append(found, code.First(resource.ID, snapshot.KindKeyPolicy), code.First(resource.ID, kind, snapshot.KindDefaultKey))
	case snapshot.KindNodeGroup:
		found = p.declarersOfNodeGroup(resource.ID)
	default:
		found = append(found, code.First(resource.ID, kind))
	}
	return slices.DeleteFunc(found, func(d *snapshot.Declaration) bool { return d == nil })
}

func (p *pass) declarersOfNodeGroup(id string) []*snapshot.Declaration {
	code := p.code()
	var found []*snapshot.Declaration
	for _, c := range p.Clusters {
		for _, g := range c.NodeGroups {
			switch {
			case g.ID() != id || g.IsPool():
			case g.Managed != nil:
				found = append(found, code.First(id, snapshot.KindNodeGroup))
				if template := g.Managed.Template.ID; template != "" {
					found = append(found, code.First(template, snapshot.KindTemplate))
				}
			default:
				found = append(found, code.First(g.Name, snapshot.KindScalingGroup))
				for _, next := range g.Next {
					if next.Template != nil {
						found = append(found, code.First(next.Template.ID, snapshot.KindTemplate))
					} else if next.Configuration != nil {
						found = append(found, code.First(next.Configuration.Name, snapshot.KindLaunchConfiguration))
					}
				}
			}
		}
	}
	return found
}
