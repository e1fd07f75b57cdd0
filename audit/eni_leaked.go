package audit

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var interfaceLeaked = &Check{
	Name:     "eni-leaked",
	Resource: "VPC",
	Severity: "low",
	Summary:  "Detached VPC CNI interfaces hold addresses and keep groups from being deleted",
	Doc: `The CNI clears these up every hour, so only those that its createdAt tag shows to be over two hours old are
reported. They outlive their cluster, so every VPC is searched.`,
	needs: []snapshot.Call{calls.DescribeNetworkInterfaces},
	run:   checkLeakedInterfaces,
}

const leakAge = 2 * time.Hour

func checkLeakedInterfaces(p *pass) {
	byVPC := map[string][]*snapshot.Interface{}
	for i := range p.Interfaces {
		eni := &p.Interfaces[i]
		if eni.Detached && estate.RoleOf(eni) == estate.Pod && !eni.CreatedAt.IsZero() && p.Snapshot.CapturedAt.Sub(eni.CreatedAt) > leakAge {
			byVPC[eni.VPC] = append(byVPC[eni.VPC], eni)
		}
	}
	for _, vpc := range sets.Filter(slices.Sorted(maps.Keys(byVPC)), p.wantsVPC) {
		leaked := byVPC[vpc]
		held := sets.Union(sets.Map(leaked, func(eni *snapshot.Interface) []string { return eni.Groups })...)
		oldest := slices.MinFunc(leaked, func(a, b *snapshot.Interface) int { return a.CreatedAt.Compare(b.CreatedAt) })
		p.report(Finding{
			Resource: Resource{Type: "vpc", ID: vpc}, Clusters: p.ClustersIn(vpc), Severity: Low, Affected: ids(leaked),
			Title:    "The VPC CNI left detached interfaces in " + vpc,
			Declared: "The VPC CNI deletes an interface when its node is gone.",
			Actual:   fmt.Sprintf("%s detached, the oldest made on %s.", count(len(leaked), "interface"), oldest.CreatedAt.Format(time.DateOnly)),
			Impact:   fmt.Sprintf("They hold addresses, and block deleting their subnets and %s.", p.labels(held)),
			Verify: p.aws("ec2", "describe-network-interfaces", "--filters", "Name=vpc-id,Values="+vpc, "Name=status,Values=available",
				"Name=description,Values=aws-K8S-*", "--query", "NetworkInterfaces[].NetworkInterfaceId"),
			Fix: Fix{Summary: "Delete each affected interface.", Commands: sets.Map(ids(leaked[:min(len(leaked), mostCommands)]), func(id string) string {
				return p.aws("ec2", "delete-network-interface", "--network-interface-id", id)
			})},
		})
	}
}
