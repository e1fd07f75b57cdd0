package audit

import (
	"fmt"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/lookup"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// Explanation is what is known about one thing.
type Explanation struct {
	Account  string   `json:"account"`
	Region   string   `json:"region"`
	Resource Resource `json:"resource"`
	// Summary is the conclusion, in a sentence or two.
	Summary  string    `json:"summary"`
	Sections []Section `json:"sections"`
	// NotChecked lists what could not be read and may be missing from the sections.
	NotChecked []Gap `json:"not_checked"`
}

// Section is a list of facts under a heading.
type Section struct {
	Title string `json:"title"`
	Facts []Fact `json:"facts"`
}

// Fact is a sentence, and the ids that it is about, which the sentence may cut short.
type Fact struct {
	Text string   `json:"text"`
	IDs  []string `json:"ids"`
}

// explainer builds an Explanation.
type explainer struct {
	*estate.Region
	out  *Explanation
	gaps gapList
}

// Explain describes a group, interface, address, instance, node group, cluster,
// VPC endpoint, Client VPN endpoint or key, given by id or name.
func Explain(s *snapshot.Snapshot, name string) (*Explanation, error) {
	regions := estate.All(s)
	things := sets.Filter(findAll(regions, name), func(t *lookup.Thing) bool { return !t.IsBareAddress() })
	// A key asked for by id is looked for in every region, and is missing in most.
	if existing := sets.Filter(things, func(t *lookup.Thing) bool {
		return t.Key == nil || t.Key.State != snapshot.KeyMissing && t.Key.State != ""
	}); len(existing) > 0 {
		things = existing
	} else {
		things = things[:min(len(things), 1)]
	}
	switch {
	case snapshot.IsAWSAlias(name):
		return nil, fmt.Errorf("AWS manages %s, and any launcher in the account can use it; it is not looked up, since that can create it", name)
	case len(things) == 0:
		return nil, notFound(s, regions, name)
	case len(things) > 1:
		return nil, ambiguous(name, things)
	}
	t := things[0]
	x := &explainer{Region: t.Region, out: &Explanation{Account: t.Region.Account.ID, Region: t.Region.Name, Resource: thingResource(t), Sections: []Section{}}}
	reads := with(listingCalls, calls.DescribeLaunchTemplateVersions, calls.DescribeLaunchConfigurations, calls.DescribeClientVpnTargetNetworks)
	switch {
	case t.Group != nil:
		x.group(t.Group)
	case t.Interface != nil:
		x.networkInterface(t.Interface)
	case t.Instance != nil:
		x.instance(t.Instance)
	case t.NodeGroup != nil:
		x.nodeGroup(t.NodeGroup)
	case t.Cluster != nil:
		x.cluster(t.Cluster)
	case t.VPN != nil:
		x.vpn(t.VPN)
	case t.Endpoint != nil:
		x.endpoint(t.Endpoint)
	default:
		reads = slices.Concat(nodeGroupCalls, keyEvidenceCalls)
		x.key(t.Key)
	}
	for i := range x.Failures {
		if failure := &x.Failures[i]; slices.Contains(reads, failure.Call) && (failure.Resource == "" || clusterOf(failure) != "") {
			x.unknown(failure)
		}
	}
	x.out.NotChecked = x.gaps.sorted()
	return x.out, nil
}

func (x *explainer) unknown(failure *snapshot.Failure) {
	if failure != nil {
		x.gaps.add(x.Account.ID, x.Name, failure, nil, nil)
	}
}

func (x *explainer) section(title string, facts []Fact) {
	x.out.Sections = append(x.out.Sections, Section{title, append([]Fact{}, facts...)})
}

func fact(ids []string, format string, args ...any) Fact {
	return Fact{fmt.Sprintf(format, args...), sets.Union(ids)}
}

func (x *explainer) labels(ids []string) string { return labels(x.Region, ids) }

// carried lists each distinct set of groups among the interfaces.
func (x *explainer) carried(subject string, interfaces []*snapshot.Interface) []Fact {
	var facts []Fact
	for _, same := range sets.Partition(interfaces, func(eni *snapshot.Interface) string { return x.labels(eni.Groups) }) {
		facts = append(facts, fact(slices.Concat(same.Items[0].Groups, ids(same.Items)), "%s: %s, on %s.", subject, same.Key, some(ids(same.Items))))
	}
	return facts
}

// rules lists the rules of groups in one direction.
func (x *explainer) rules(groups []string, ingress bool) []Fact {
	var facts []Fact
	for _, id := range groups {
		group := x.Net.Group(id)
		if group == nil || group.Unlisted {
			x.unknown(x.Net.Unlisted(id))
			continue
		}
		rules := group.Egress
		if ingress {
			rules = group.Ingress
		}
		for _, same := range sets.Partition(rules, snapshot.Rule.Peer) {
			by := either(len(groups) > 1, ", by "+group.Name, "")
			facts = append(facts, fact([]string{id, same.Key}, "%s %s %s%s.", trafficOf(same.Items), either(ingress, "from", "to"), label(x.Region, same.Key), by))
		}
	}
	return facts
}

func (x *explainer) ruleSections(groups []string) {
	x.section("Admits", x.rules(groups, true))
	x.section("Lets out", x.rules(groups, false))
}
