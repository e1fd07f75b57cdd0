package collectors

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"driftaudit/audit/snapshot"
	"driftaudit/collectors/internal/async"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

func (r *region) describeGroups(filters ...ec2types.Filter) []snapshot.Group {
	return list(r, calls.DescribeSecurityGroups, "", func(token *string) ([]snapshot.Group, *string, error) {
		page, err := r.api.EC2().DescribeSecurityGroups(r.ctx, &ec2.DescribeSecurityGroupsInput{Filters: filters, NextToken: token, MaxResults: pageOf1000})
		if err != nil {
			return nil, nil, err
		}
		return sets.Map(page.SecurityGroups, convertGroup), page.NextToken, nil
	})
}

func convertGroup(g ec2types.SecurityGroup) snapshot.Group {
	tagged := tags(g.Tags)
	return snapshot.Group{
		ID: aws.ToString(g.GroupId), Name: aws.ToString(g.GroupName), VPC: aws.ToString(g.VpcId), Owner: aws.ToString(g.OwnerId),
		Label: tagged.get("Name"), ClusterTags: tagged.suffixes(clusterTagPrefix, ""), BalancerOf: tagged.get("elbv2.k8s.aws/cluster"),
		MadeFor:      tagged.get("aws:eks:cluster-name", "alpha.eksctl.io/cluster-name", "karpenter.sh/discovery"),
		Discoverable: tagged.get("karpenter.sh/discovery") != "",
		Ingress:      flattenRules(g.IpPermissions), Egress: flattenRules(g.IpPermissionsEgress),
	}
}

func flattenRules(permissions []ec2types.IpPermission) []snapshot.Rule {
	var rules []snapshot.Rule
	for _, p := range permissions {
		add := func(rule snapshot.Rule, description *string) {
			rule.Traffic, rule.Description = traffic(p.IpProtocol, p.FromPort, p.ToPort), aws.ToString(description)
			rules = append(rules, rule)
		}
		for _, peer := range p.UserIdGroupPairs {
			add(snapshot.Rule{Group: aws.ToString(peer.GroupId)}, peer.Description)
		}
		for _, peer := range p.IpRanges {
			add(snapshot.Rule{Range: parseRange(peer.CidrIp)}, peer.Description)
		}
		for _, peer := range p.Ipv6Ranges {
			add(snapshot.Rule{Range: parseRange(peer.CidrIpv6)}, peer.Description)
		}
		for _, peer := range p.PrefixListIds {
			add(snapshot.Rule{PrefixList: aws.ToString(peer.PrefixListId)}, peer.Description)
		}
	}
	slices.SortStableFunc(rules, snapshot.Rule.Compare)
	return rules
}

// vpcsThatTrust returns the other VPCs with a group that admits a group of these, as over peering.
func vpcsThatTrust(groups []snapshot.Group, vpcs []string) []string {
	inside := map[string]bool{}
	for i := range groups {
		inside[groups[i].ID] = slices.Contains(vpcs, groups[i].VPC)
	}
	var others []string
	for i := range groups {
		if g := &groups[i]; !inside[g.ID] && slices.ContainsFunc(g.Ingress, func(rule snapshot.Rule) bool { return inside[rule.Group] }) {
			others = append(others, g.VPC)
		}
	}
	return distinct(others)
}

func (r *region) readPrefixLists(groups []snapshot.Group, vpcs []string) []snapshot.PrefixList {
	var ids []string
	vpcs = slices.Concat(vpcs, vpcsThatTrust(groups, vpcs))
	for i := range groups {
		if g := &groups[i]; slices.Contains(vpcs, g.VPC) {
			ids = append(ids, sets.Map(slices.Concat(g.Ingress, g.Egress), func(rule snapshot.Rule) string { return rule.PrefixList })...)
		}
	}
	return async.FlatMap(distinct(ids), func(id string) []snapshot.PrefixList {
		ranges, err := gather(func(token *string) ([]netip.Prefix, *string, error) {
			page, err := r.api.EC2().GetManagedPrefixListEntries(r.ctx, &ec2.GetManagedPrefixListEntriesInput{PrefixListId: &id, NextToken: token, MaxResults: pageOf100})
			if err != nil {
				return nil, nil, err
			}
			return parseRanges(sets.Map(page.Entries, func(e ec2types.PrefixListEntry) *string { return e.Cidr })...), page.NextToken, nil
		})
		if !r.ok(calls.GetManagedPrefixListEntries, id, err) {
			return nil
		}
		slices.SortFunc(ranges, netip.Prefix.Compare)
		return []snapshot.PrefixList{{ID: id, Ranges: ranges}}
	})
}

// completeGroups asks again for groups that are named but were not listed: one
// made during the scan must not pass for deleted. Those that an interface
// carries and that still do not show are kept by name.
func (r *region) completeGroups(out *snapshot.Region, carried map[string]string) {
	listed := map[string]bool{}
	mark := func() {
		for i := range out.Groups {
			listed[out.Groups[i].ID] = true
		}
	}
	mark()
	if len(out.Groups) > 0 {
		lacking := sets.Filter(namedGroups(out, carried), func(id string) bool { return !listed[id] && strings.HasPrefix(id, "sg-") })
		out.Groups = append(out.Groups, byID("group-id", lacking, func(f ec2types.Filter) []snapshot.Group { return r.describeGroups(f) })...)
		mark()
	}
	for id, name := range carried {
		if !listed[id] {
			out.Groups = append(out.Groups, snapshot.Group{ID: id, Name: name, Unlisted: true})
		}
	}
	out.Groups = sortUnique(out.Groups, func(g *snapshot.Group) string { return g.ID })
}

func namedGroups(out *snapshot.Region, carried map[string]string) []string {
	var ids []string
	for id := range carried {
		ids = append(ids, id)
	}
	for i := range out.Clusters {
		ids = append(append(ids, out.Clusters[i].Group), out.Clusters[i].AdditionalGroups...)
	}
	for _, launch := range nextLaunches(out) {
		ids = append(ids, launch.NamedGroups()...)
	}
	return distinct(ids)
}
