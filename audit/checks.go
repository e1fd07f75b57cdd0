package audit

import (
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// checks is every check, in the order that help and docs list them.
var checks = []*Check{
	nodeGroupDrift,
	nodeRolloutPending,
	podInterfaceMismatch,
	controlPlaneDrift,
	vpnGroupDrift,
	groupDeleted,
	groupNotAttached,
	ruleOnWrongGroup,
	clusterEgressRevoked,
	clusterPathBlocked,
	dnsPathBlocked,
	endpointUnreachable,
	vpnPathBlocked,
	clusterTagConflict,
	interfaceLeaked,
	keyAccess,
	keyUnusable,
	declaredGroupDrift,
	declaredRuleDrift,
	declaredKeyDrift,
	expectedPathBlocked,
}

// Check is one kind of finding. Its text is the source of both
// "driftaudit checks" and the manual's list.
type Check struct {
	Name string `json:"name"`
	// Resource is what its findings are about, and Severity how they are rated, in words.
	Resource string `json:"resource"`
	Severity string `json:"severity"`
	// Summary is one line. Doc says what is compared, and what is let through on purpose.
	Summary string `json:"summary"`
	Doc     string `json:"doc"`

	// needs are the calls without which it does not run. If one fails for a
	// single cluster, the check runs on the others.
	needs []snapshot.Call
	// reads are calls whose failure it survives, though it may then miss findings.
	reads []snapshot.Call
	// enabled is nil for a check that always runs.
	enabled func(*audit) bool
	// run examines one region. runOnce is for a check that spans them.
	run     func(*pass)
	runOnce func(*audit, *Check)
}

// Checks describes every check.
func Checks() []Check {
	return sets.Map(checks, func(c *Check) Check { return *c })
}

// What the views of a region are built from.
var (
	clusterCalls   = []snapshot.Call{calls.ListClusters, calls.DescribeCluster}
	nodeGroupCalls = with(clusterCalls, calls.ListNodegroups, calls.DescribeNodegroup, calls.DescribeAutoScalingGroups)
	nodeCalls      = with(nodeGroupCalls, calls.DescribeInstances, calls.DescribeNetworkInterfaces)
	pathCalls      = with(nodeCalls, calls.DescribeSecurityGroups)
	vpnCalls       = []snapshot.Call{calls.DescribeClientVpnEndpoints, calls.DescribeNetworkInterfaces}
)

func with(base []snapshot.Call, more ...snapshot.Call) []snapshot.Call {
	return slices.Concat(base, more)
}

func forEachCluster(check func(*pass, *estate.Cluster)) func(*pass) {
	return func(p *pass) {
		for _, c := range p.clusters() {
			check(p, c)
		}
	}
}

func forEachNodeGroup(check func(*pass, *estate.NodeGroup)) func(*pass) {
	return func(p *pass) {
		for _, g := range p.nodeGroups() {
			check(p, g)
		}
	}
}
