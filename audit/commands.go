package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/shell"
)

// mostCommands bounds a fix that has one command for each interface.
const mostCommands = 5

// awsCommand returns an AWS CLI command for a region, safe to paste.
func awsCommand(r *estate.Region, words ...string) string {
	return shell.Join(slices.Concat([]string{"aws"}, words[:2], []string{"--region", r.Name}, words[2:])...)
}

func (p *pass) aws(words ...string) string { return awsCommand(p.Region, words...) }

func (p *pass) showInterfaces(ids []string) string {
	return p.aws(slices.Concat([]string{"ec2", "describe-network-interfaces", "--network-interface-ids"}, ids[:min(len(ids), mostCommands)],
		[]string{"--query", "NetworkInterfaces[].[NetworkInterfaceId,Groups[].GroupId]"})...)
}

func (p *pass) showCarriers(group string) string {
	return p.aws("ec2", "describe-network-interfaces", "--filters", "Name=group-id,Values="+group,
		"--query", "NetworkInterfaces[].[NetworkInterfaceId,Description]")
}

func (p *pass) showRules(groups ...string) string {
	return p.aws("ec2", "describe-security-group-rules", "--filters", "Name=group-id,Values="+strings.Join(groups, ","))
}

func (p *pass) setGroups(eni string, groups []string) string {
	return p.aws(append([]string{"ec2", "modify-network-interface-attribute", "--network-interface-id", eni, "--groups"}, groups...)...)
}

func applyVPNGroups(r *estate.Region, v *snapshot.VPN, groups []string) string {
	return awsCommand(r, append([]string{"ec2", "apply-security-groups-to-client-vpn-target-network",
		"--client-vpn-endpoint-id", v.ID, "--vpc-id", v.VPC, "--security-group-ids"}, groups...)...)
}

// replaceNodes returns the command that replaces a self-managed group's nodes, or "".
func (p *pass) replaceNodes(g *estate.NodeGroup) string {
	if g.Kind != estate.SelfManaged {
		return ""
	}
	// The CLI would take a name like "-x" for a flag, and "file://x" for a file to read.
	if strings.HasPrefix(g.Name, "-") || strings.Contains(g.Name, "://") {
		input, _ := json.Marshal(struct{ AutoScalingGroupName string }{g.Name})
		return p.aws("autoscaling", "start-instance-refresh", "--cli-input-json", string(input))
	}
	return p.aws("autoscaling", "start-instance-refresh", "--auto-scaling-group-name", g.Name)
}

// ruleCommand returns a command such as authorize-security-group-ingress for one rule.
func ruleCommand(r *estate.Region, verb, direction, group string, rule snapshot.Rule) string {
	permission := "IpProtocol=" + rule.Protocol
	switch {
	case rule.Protocol == "all":
		permission = "IpProtocol=-1"
	case rule.HasPorts() || strings.HasPrefix(rule.Protocol, "icmp"):
		permission += fmt.Sprintf(",FromPort=%d,ToPort=%d", rule.From, rule.To)
	}
	peer := "IpRanges=[{CidrIp=%s}]"
	switch {
	case rule.Group != "":
		peer = "UserIdGroupPairs=[{GroupId=%s}]"
	case rule.PrefixList != "":
		peer = "PrefixListIds=[{PrefixListId=%s}]"
	case rule.Range.Addr().Is6():
		peer = "Ipv6Ranges=[{CidrIpv6=%s}]"
	}
	return awsCommand(r, "ec2", verb+"-security-group-"+direction, "--group-id", group, "--ip-permissions", permission+","+fmt.Sprintf(peer, rule.Peer()))
}

func (p *pass) allowIn(group string, rule snapshot.Rule) string {
	return ruleCommand(p.Region, "authorize", "ingress", group, rule)
}

// openCommands returns the narrowest rules that would open a blocked path.
func openCommands(r *estate.Region, path netpath.Path) []string {
	var commands []string
	add := func(side netpath.Side, direction string, own, peer netpath.Host) {
		if rule, ok := ruleFor(peer, path.Flow); ok && side.Answer == netpath.Blocked {
			commands = append(commands, ruleCommand(r, "authorize", direction, own.Groups[0], rule))
		}
	}
	add(path.Egress, "egress", path.From, path.To)
	add(path.Ingress, "ingress", path.To, path.From)
	return commands
}

// ruleFor returns a rule that matches peer by its group or, if it has none, by its address.
func ruleFor(peer netpath.Host, flow netpath.Flow) (snapshot.Rule, bool) {
	if len(peer.Groups) > 0 {
		return snapshot.Rule{Traffic: flow.Traffic, Group: peer.Groups[0]}, true
	}
	for _, r := range peer.Ranges {
		if r.Addr().Is6() == flow.IPv6 {
			return snapshot.Rule{Traffic: flow.Traffic, Range: r}, true
		}
	}
	return snapshot.Rule{}, false
}
