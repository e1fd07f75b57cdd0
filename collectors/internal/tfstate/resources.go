package tfstate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

// attributes is all that is kept of a resource, whatever its type. Among the
// types that are compared, each name has one shape in providers 4 to 6.
type attributes struct {
	ID     string `json:"id"`
	ARN    string `json:"arn"`
	Owner  string `json:"owner_id"`
	Region string `json:"region"`

	ruleAttributes
	Ingress []ruleBlock `json:"ingress"`
	Egress  []ruleBlock `json:"egress"`

	GroupIDs    []string `json:"security_group_ids"`
	VPCGroupIDs []string `json:"vpc_security_group_ids"`
	GroupNames  []string `json:"security_group_names"`
	VPCConfig   []struct {
		GroupIDs []string `json:"security_group_ids"`
	} `json:"vpc_config"`
	Interfaces []struct {
		Card     int      `json:"network_card_index"`
		Device   int      `json:"device_index"`
		Groups   []string `json:"security_groups"`
		Existing string   `json:"network_interface_id"`
	} `json:"network_interfaces"`
	Interface       string `json:"network_interface_id"`
	Endpoint        string `json:"vpc_endpoint_id"`
	EndpointType    string `json:"vpc_endpoint_type"`
	ReplacesDefault bool   `json:"replace_default_association"`
	VPN             string `json:"client_vpn_endpoint_id"`

	launchAttributes
	keyAttributes
}

type launchAttributes struct {
	Name                string `json:"name"`
	Cluster             string `json:"cluster_name"`
	NodeGroup           string `json:"node_group_name"`
	DefaultVersion      int    `json:"default_version"`
	LaunchConfiguration string `json:"launch_configuration"`
	Template            []struct {
		ID      string `json:"id"`
		Version string `json:"version"`
	} `json:"launch_template"`
	MixedPolicy []struct {
		Template []struct {
			Specification []struct {
				ID      string `json:"launch_template_id"`
				Version string `json:"version"`
			} `json:"launch_template_specification"`
		} `json:"launch_template"`
	} `json:"mixed_instances_policy"`
}

type keyAttributes struct {
	Key         string   `json:"key_id"`
	KeyARN      string   `json:"key_arn"`
	Policy      string   `json:"policy"`
	Enabled     *bool    `json:"enabled"`
	Grantee     string   `json:"grantee_principal"`
	Operations  []string `json:"operations"`
	Constraints []struct {
		Equals map[string]string `json:"encryption_context_equals"`
		Subset map[string]string `json:"encryption_context_subset"`
	} `json:"constraints"`
}

// converter turns the attributes of one resource type into a declaration.
type converter struct {
	kind snapshot.Kind
	// fill finds the declaration's ID set to the resource's own.
	fill func(*attributes, *snapshot.Declaration)
}

var converters = map[string]converter{
	"aws_vpc":                             {snapshot.KindVPC, nil},
	"aws_default_vpc":                     {snapshot.KindVPC, nil},
	"aws_security_group":                  {snapshot.KindGroup, inlineRules},
	"aws_default_security_group":          {snapshot.KindGroup, inlineRules},
	"aws_security_group_rule":             {snapshot.KindRule, multiPeerRule},
	"aws_vpc_security_group_ingress_rule": {snapshot.KindRule, singlePeerRule(false)},
	"aws_vpc_security_group_egress_rule":  {snapshot.KindRule, singlePeerRule(true)},

	"aws_launch_template":                         {snapshot.KindTemplate, launchTemplate},
	"aws_launch_configuration":                    {snapshot.KindLaunchConfiguration, attachedGroups},
	"aws_autoscaling_group":                       {snapshot.KindScalingGroup, launcher},
	"aws_instance":                                {snapshot.KindInstance, instanceGroups},
	"aws_network_interface":                       {snapshot.KindInterface, attachedGroups},
	"aws_network_interface_sg_attachment":         {snapshot.KindAttachment, attachment},
	"aws_eks_cluster":                             {snapshot.KindCluster, cluster},
	"aws_eks_node_group":                          {snapshot.KindNodeGroup, nodeGroup},
	"aws_vpc_endpoint":                            {snapshot.KindEndpoint, endpoint},
	"aws_vpc_endpoint_security_group_association": {snapshot.KindAttachment, attachment},
	"aws_ec2_client_vpn_endpoint":                 {snapshot.KindVPN, attachedGroups},
	"aws_ec2_client_vpn_network_association":      {snapshot.KindVPN, vpnAssociation},

	"aws_kms_key":                   {snapshot.KindKey, keyPolicy},
	"aws_kms_replica_key":           {snapshot.KindKey, keyPolicy},
	"aws_kms_external_key":          {snapshot.KindKey, keyPolicy},
	"aws_kms_replica_external_key":  {snapshot.KindKey, keyPolicy},
	"aws_kms_key_policy":            {snapshot.KindKeyPolicy, keyPolicy},
	"aws_kms_grant":                 {snapshot.KindGrant, grant},
	"aws_ebs_default_kms_key":       {snapshot.KindDefaultKey, defaultKey},
	"aws_ebs_encryption_by_default": {snapshot.KindEncryptByDefault, encryptByDefault},
}

// declare reports false for an instance that says nothing about groups or keys.
func (c converter) declare(in instance) (snapshot.Declaration, bool) {
	a := cmp.Or(in.attributes, &attributes{})
	d := snapshot.Declaration{Kind: c.kind, ID: a.ID}
	d.Account, d.Region = a.location()
	if c.fill != nil {
		c.fill(a, &d)
	}
	switch {
	case in.flaw != "":
		d.Unresolved = in.flaw
	case in.attributes == nil:
		d.Unresolved = "it has no attributes, or has them in the flat form of Terraform 0.11"
	case d.Kind == "":
		return d, false
	case d.ID == "" && d.Kind != snapshot.KindEncryptByDefault:
		d.Unresolved = "it lacks the id of what it applies to"
	}
	d.Kind = c.kind
	if d.Unresolved != "" && (d.Kind == snapshot.KindRule || d.Kind == snapshot.KindGroup) {
		d.Rules = anyRule()
	}
	for i := range d.Rules {
		// A deposed rule stays in place until some apply manages to destroy it.
		d.Rules[i].Optional = in.deposed
	}
	return d, !in.deposed || d.Unresolved == ""
}

func attachedGroups(a *attributes, d *snapshot.Declaration) {
	d.ID, d.Groups = cmp.Or(a.ID, a.Name), sets.Union(a.Groups, a.GroupIDs)
}

func instanceGroups(a *attributes, d *snapshot.Declaration) { d.Groups = a.VPCGroupIDs }

func attachment(a *attributes, d *snapshot.Declaration) {
	d.ID, d.Groups, d.ReplacesDefault = cmp.Or(a.Interface, a.Endpoint), []string{a.Group}, a.ReplacesDefault
	if a.Group == "" {
		d.Unresolved = "it names no security group"
	}
}

func endpoint(a *attributes, d *snapshot.Declaration) {
	if d.Groups = a.GroupIDs; a.EndpointType != "" && a.EndpointType != "Interface" {
		d.Kind = ""
	}
}

// vpnAssociation covers provider 4, where an association could set the endpoint's groups.
func vpnAssociation(a *attributes, d *snapshot.Declaration) {
	if d.ID, d.Groups = a.VPN, a.Groups; len(a.Groups) == 0 {
		d.Kind = ""
	}
}

func cluster(a *attributes, d *snapshot.Declaration) {
	d.ID = cmp.Or(a.Name, a.ID)
	if len(a.VPCConfig) == 0 {
		d.Unresolved = "it has no vpc_config"
		return
	}
	d.Groups = a.VPCConfig[0].GroupIDs
}

func launchTemplate(a *attributes, d *snapshot.Declaration) {
	d.Groups = sets.Union(a.VPCGroupIDs, a.GroupNames)
	for _, entry := range a.Interfaces {
		slot := snapshot.Slot{Card: entry.Card, Device: entry.Device}
		d.Cards = append(d.Cards, snapshot.Card{Slot: slot, Groups: entry.Groups, Existing: entry.Existing != ""})
	}
	if a.DefaultVersion > 0 {
		d.Template = snapshot.TemplateRef{ID: a.ID, Version: strconv.Itoa(a.DefaultVersion)}
	}
}

func launcher(a *attributes, d *snapshot.Declaration) {
	d.ID, d.LaunchConfiguration = cmp.Or(a.Name, a.ID), a.LaunchConfiguration
	use := func(id, version string) {
		if id != "" {
			d.Template = snapshot.TemplateRef{ID: id, Version: cmp.Or(version, "$Default")}
		}
	}
	for _, template := range a.Template {
		use(template.ID, template.Version)
	}
	for _, policy := range a.MixedPolicy {
		for _, template := range policy.Template {
			for _, specification := range template.Specification {
				use(specification.ID, specification.Version)
			}
		}
	}
}

func nodeGroup(a *attributes, d *snapshot.Declaration) {
	launcher(a, d)
	if d.ID = strings.Replace(a.ID, ":", "/", 1); a.Cluster != "" && a.NodeGroup != "" {
		d.ID = a.Cluster + "/" + a.NodeGroup
	}
}

func keyPolicy(a *attributes, d *snapshot.Declaration) {
	d.ID, d.Policy = cmp.Or(a.Key, a.ID), a.Policy
}

func grant(a *attributes, d *snapshot.Declaration) {
	// A grant lives where its key does.
	key := snapshot.Key{ARN: a.Key}
	d.Account, d.Region = matching(accountID, key.Account()), cmp.Or(matching(regionName, key.Region()), d.Region)
	d.ID, d.Grant = a.Key, &snapshot.Grant{Grantee: a.Grantee, Operations: sets.Union(a.Operations)}
	for _, constraint := range a.Constraints {
		for kind, context := range map[string]map[string]string{"equals": constraint.Equals, "subset": constraint.Subset} {
			for key, value := range context {
				d.Grant.Constraints = append(d.Grant.Constraints, kind+":"+key+"="+value)
			}
		}
	}
	slices.Sort(d.Grant.Constraints)
	if a.Grantee == "" || len(a.Operations) == 0 {
		d.Unresolved = "it lacks a grantee or operations"
	}
}

// defaultKey takes its region from the key, which EBS needs to be local. The
// key may belong to another account, so that says nothing about the setting's.
func defaultKey(a *attributes, d *snapshot.Declaration) {
	key := snapshot.Key{ARN: cmp.Or(a.KeyARN, a.ID)}
	d.ID, d.Region = key.ARN, cmp.Or(d.Region, matching(regionName, key.Region()))
}

func encryptByDefault(a *attributes, d *snapshot.Declaration) {
	d.ID, d.Enabled = "", a.Enabled == nil || *a.Enabled
}
