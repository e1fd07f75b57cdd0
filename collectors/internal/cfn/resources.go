package cfn

import (
	"encoding/json"
	"strconv"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

const (
	egressRule = "AWS::EC2::SecurityGroupEgress"
	// cdkCluster is the custom resource with which the CDK makes a cluster.
	cdkCluster = "Custom::AWSCDK-EKS-Cluster"
)

// converter turns the properties of one resource type into a declaration.
type converter struct {
	kind snapshot.Kind
	// fill finds the declaration's ID set to the physical id. It clears Kind
	// to drop the resource. It is nil where only the owner is of interest.
	fill func(*draft)
}

var converters = map[string]converter{
	"AWS::EC2::VPC":                         {snapshot.KindVPC, nil},
	"AWS::EC2::SecurityGroup":               {snapshot.KindGroup, group},
	"AWS::EC2::SecurityGroupIngress":        {snapshot.KindRule, standaloneRule(false)},
	egressRule:                              {snapshot.KindRule, standaloneRule(true)},
	"AWS::EC2::LaunchTemplate":              {snapshot.KindTemplate, launchTemplate},
	"AWS::AutoScaling::LaunchConfiguration": {snapshot.KindLaunchConfiguration, groupsAt("SecurityGroups")},
	"AWS::AutoScaling::AutoScalingGroup":    {snapshot.KindScalingGroup, nil},
	"AWS::EC2::Instance":                    {snapshot.KindInstance, instance},
	"AWS::EC2::NetworkInterface":            {snapshot.KindInterface, groupsAt("GroupSet")},
	"AWS::EKS::Cluster":                     {snapshot.KindCluster, groupsAt("ResourcesVpcConfig", "SecurityGroupIds")},
	cdkCluster:                              {snapshot.KindCluster, groupsAt("Config", "resourcesVpcConfig", "securityGroupIds")},
	"AWS::EKS::Nodegroup":                   {snapshot.KindNodeGroup, nil},
	"AWS::EC2::VPCEndpoint":                 {snapshot.KindEndpoint, endpoint},
	"AWS::EC2::ClientVpnEndpoint":           {snapshot.KindVPN, groupsAt("SecurityGroupIds")},
	"AWS::KMS::Key":                         {snapshot.KindKey, key},
	"AWS::KMS::ReplicaKey":                  {snapshot.KindKey, key},
}

// groups leaves out the "" that an empty list parameter yields.
func (d *draft) groups(lists ...value) []string {
	var groups []string
	for _, v := range lists {
		for _, element := range v.elements() {
			groups = append(groups, sets.Map(element.elements(), d.text)...)
		}
	}
	return sets.Without(sets.Union(groups), []string{""})
}

func (d *draft) number(v value, fallback int) int {
	if v.shape == absent {
		return fallback
	}
	n, err := strconv.Atoi(d.text(v))
	if err != nil {
		d.cannotResolve("a value that is not a number")
	}
	return n
}

func groupsAt(path ...string) func(*draft) {
	return func(d *draft) { d.Groups = d.groups(d.property(path...)) }
}

func launchTemplate(d *draft) {
	const data = "LaunchTemplateData"
	d.Groups = d.groups(d.property(data, "SecurityGroupIds"), d.property(data, "SecurityGroups"))
	d.Cards = d.cards(d.property(data, "NetworkInterfaces"), "Groups")
}

func (d *draft) cards(entries value, groupsField string) []snapshot.Card {
	var cards []snapshot.Card
	for _, entry := range entries.elements() {
		slot := snapshot.Slot{Card: d.number(entry.get("NetworkCardIndex"), 0), Device: d.number(entry.get("DeviceIndex"), 0)}
		cards = append(cards, snapshot.Card{Slot: slot, Groups: d.groups(entry.get(groupsField)), Existing: entry.get("NetworkInterfaceId").shape != absent})
	}
	return cards
}

func instance(d *draft) {
	d.Groups = d.groups(d.property("SecurityGroupIds"), d.property("SecurityGroups"))
	for _, card := range d.cards(d.property("NetworkInterfaces"), "GroupSet") {
		if card.Slot == (snapshot.Slot{}) {
			d.Groups = sets.Union(d.Groups, card.Groups)
		}
	}
}

func endpoint(d *draft) {
	if kind := d.property("VpcEndpointType"); kind.shape != unresolved && kind.text != "Interface" {
		d.Kind = ""
		return
	}
	d.Groups = d.groups(d.property("SecurityGroupIds"))
}

func key(d *draft) {
	policy := d.property("KeyPolicy")
	if obstacle := policy.obstacle(); obstacle != "" {
		d.cannotResolve(obstacle)
	} else if d.Policy = policy.text; policy.shape == object {
		document, _ := json.Marshal(policy.plain()) // Strings, lists and maps always encode.
		d.Policy = string(document)
	}
}
