//go:build integration

package integration

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"
)

// drift is a change made behind OpenTofu's back. No two touch the same resource.
type drift struct {
	name string
	// address starts the address of every resource that a plan or a finding could blame.
	address string
	make    func(*lab)
}

var drifts = []drift{
	{"Stray rule beside standalone rules", `module.store["carts"]`, func(l *lab) { l.authorize(l.ids["carts"], fromRange(3389, "0.0.0.0/0")) }},
	{"Group added to a cluster node's ENI", `aws_autoscaling_group.fleet["nodes"]`, func(l *lab) { l.carry(l.scaledInterface("nodes"), "node", "spare") }},
	{"Group added to the ENI of a scaled instance outside EKS", `aws_autoscaling_group.fleet["batch"]`, func(l *lab) { l.carry(l.scaledInterface("batch"), "node", "spare") }},
	{"Stray group on an ENI that has `sg_attachment`", "aws_network_interface.relay", func(l *lab) { l.carry(l.ids["relay"], "mail", "extra", "spare") }},
	{"Stray rule beside inline rules", `aws_security_group.inline["admin"]`, func(l *lab) { l.authorize(l.ids["admin"], fromRange(8080, "192.0.2.0/24")) }},
	{"Inline rule revoked", `aws_security_group.inline["mail"]`, func(l *lab) { l.revoke(l.ids["mail"], fromRange(2222, "198.51.100.0/25")) }},
	{"Standalone rule revoked", `module.store["orders"]`, func(l *lab) { l.revoke(l.ids["orders"], fromGroup(3306, l.ids["node"])) }},
	{"Instance's groups replaced", "aws_instance.jump", func(l *lab) {
		must(l.ec2().ModifyInstanceAttribute(l.Context(), &ec2.ModifyInstanceAttributeInput{InstanceId: aws.String(l.ids["jump"]), Groups: []string{l.ids["spare"]}}))
		l.carry(l.primaryInterface("instance-id", l.ids["jump"]), "spare") // moto does not pass the change on.
	}},
	{"Template version with other groups", `aws_launch_template.fleet["idle"]`, func(l *lab) { l.addVersion(l.ids["idle"]) }},
	{"Key policy loses a permission", `aws_kms_key.data["edited"]`, func(l *lab) { l.putPolicy("edited", `"kms:Encrypt"`) }},
	{"Encryption by default turned off", "aws_ebs_encryption_by_default.on", func(l *lab) {
		must(l.ec2().DisableEbsEncryptionByDefault(l.Context(), &ec2.DisableEbsEncryptionByDefaultInput{}))
	}},
	{"Tag added to a group", `aws_security_group.plain["extra"]`, func(l *lab) {
		must(l.ec2().CreateTags(l.Context(), &ec2.CreateTagsInput{Resources: []string{l.ids["extra"]}, Tags: []ec2types.Tag{{Key: aws.String("a"), Value: aws.String("b")}}}))
	}},
	{"No change in meaning: rule revoked and added again", `module.store["stock"]`, func(l *lab) {
		l.revoke(l.ids["stock"], fromGroup(3306, l.ids["node"]))
		l.authorize(l.ids["stock"], fromGroup(3306, l.ids["node"]))
	}},
	{"No change in meaning: key policy statement split in two", `aws_kms_key.data["reworded"]`, func(l *lab) { l.putPolicy("reworded", `"kms:Encrypt"`, `["kms:Decrypt"]`) }},
}

// grantRevoked is not compared with a plan, because the provider spends minutes of each refresh looking for the grant.
var grantRevoked = drift{"Grant revoked", "aws_kms_grant.shop", func(l *lab) {
	must(kms.NewFromConfig(l.aws).RevokeGrant(l.Context(), &kms.RevokeGrantInput{KeyId: aws.String(l.ids["granted"]), GrantId: aws.String(l.ids["grant"])}))
}}

func (l *lab) ec2() *ec2.Client { return ec2.NewFromConfig(l.aws) }

func onPort(port int32) ec2types.IpPermission {
	return ec2types.IpPermission{IpProtocol: aws.String("tcp"), FromPort: &port, ToPort: &port}
}

func fromRange(port int32, cidr string) ec2types.IpPermission {
	rule := onPort(port)
	rule.IpRanges = []ec2types.IpRange{{CidrIp: &cidr}}
	return rule
}

func fromGroup(port int32, group string) ec2types.IpPermission {
	rule := onPort(port)
	rule.UserIdGroupPairs = []ec2types.UserIdGroupPair{{GroupId: &group}}
	return rule
}

func (l *lab) authorize(group string, rules ...ec2types.IpPermission) {
	must(l.ec2().AuthorizeSecurityGroupIngress(l.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: rules}))
}

func (l *lab) revoke(group string, rules ...ec2types.IpPermission) {
	must(l.ec2().RevokeSecurityGroupIngress(l.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: rules}))
}

// carry sets an interface's groups, given by their names in ids.
func (l *lab) carry(eni string, names ...string) {
	input := &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &eni}
	for _, name := range names {
		input.Groups = append(input.Groups, l.ids[name])
	}
	must(l.ec2().ModifyNetworkInterfaceAttribute(l.Context(), input))
}

func (l *lab) scaledInterface(scalingGroup string) string {
	return l.primaryInterface("tag:aws:autoscaling:groupName", scalingGroup)
}

func (l *lab) primaryInterface(filter, value string) string {
	out := must(l.ec2().DescribeInstances(l.Context(), &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{{Name: &filter, Values: []string{value}}}}))
	return *out.Reservations[0].Instances[0].NetworkInterfaces[0].NetworkInterfaceId
}

func (l *lab) addVersion(template string) {
	must(l.ec2().CreateLaunchTemplateVersion(l.Context(), &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &template, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{SecurityGroupIds: []string{l.ids["spare"]}},
	}))
}

// putPolicy keeps the owner's statement, and gives the role one for each of actions.
func (l *lab) putPolicy(key string, actions ...string) {
	const statement = `{"Effect":"Allow","Action":%s,"Resource":"*","Principal":{"AWS":%q}}`
	statements := fmt.Sprintf(statement, `"kms:*"`, l.ids["root"])
	for _, action := range actions {
		statements += "," + fmt.Sprintf(statement, action, l.ids["role"])
	}
	must(kms.NewFromConfig(l.aws).PutKeyPolicy(l.Context(), &kms.PutKeyPolicyInput{
		KeyId: aws.String(l.ids[key]), PolicyName: aws.String("default"), Policy: aws.String(`{"Version":"2012-10-17","Statement":[` + statements + `]}`),
	}))
}
