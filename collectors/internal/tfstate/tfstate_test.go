package tfstate

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"driftaudit/audit/snapshot"
)

const (
	secret   = "hunter2"
	groupARN = `"arn":"arn:aws:ec2:eu-west-1:111122223333:security-group/sg-1"`
)

var byValue = cmp.Options{cmpopts.EquateComparable(netip.Prefix{}), cmpopts.EquateEmpty()}

func state(resources ...string) string {
	return `{"version":4,"serial":1,"outputs":{"password":{"value":"` + secret + `"}},` + "\n" + `"resources":[` + strings.Join(resources, ",\n") + "]}\n"
}

func resource(resourceType, attributes string) string {
	return `{"mode":"managed","type":"` + resourceType + `","name":"it","provider":"aws","instances":[{"attributes":{` + attributes + `}}]}`
}

func parse(t *testing.T, text string) []snapshot.Declaration {
	t.Helper()
	declared, err := Parse(strings.NewReader(text), "main.tfstate")
	if err != nil {
		t.Fatal(err)
	}
	return declared
}

func describeRules(rules []snapshot.DeclaredRule) string {
	var lines []string
	for _, rule := range rules {
		lines = append(lines, fmt.Sprintf("%s %s %s", map[bool]string{false: "in", true: "out"}[rule.Egress], rule.Traffic, rule.Peer()))
	}
	return strings.Join(lines, "; ")
}

func TestEveryRuleStyleHasOneSpelling(t *testing.T) {
	for _, c := range []struct{ resourceType, attributes, want string }{
		{"aws_security_group", `"id":"sg-1","egress":[{"protocol":"-1","from_port":0,"to_port":0,"cidr_blocks":["0.0.0.0/0"],"self":true}],
			"ingress":[{"protocol":"tcp","from_port":22,"to_port":22,"cidr_blocks":["10.1.2.3/16"],"security_groups":["444455556666/sg-2"]},
			{"protocol":"tcp","from_port":80,"to_port":80,"security_groups":["sg-3"],"description":"elbv2.k8s.aws/targetGroupBinding=shared"}]`,
			"in tcp 22 10.1.0.0/16; in tcp 22 sg-2; out all traffic 0.0.0.0/0; out all traffic sg-1"},
		{"aws_default_security_group", `"id":"sg-1","ingress":[{"protocol":"icmp","from_port":8,"to_port":-1,"prefix_list_ids":["pl-1"]}]`, "in icmp type 8 pl-1"},
		{"aws_security_group_rule", `"id":"sgrule-9","security_group_id":"sg-1","type":"egress","protocol":"all","from_port":0,"to_port":65535,
			"ipv6_cidr_blocks":["2001:DB8:0::/48"],"cidr_blocks":null`, "out all traffic 2001:db8::/48"},
		{"aws_security_group_rule", `"id":"sgrule-9","security_group_id":"sg-1","type":"ingress","protocol":"udp","from_port":53,"to_port":53,"self":true`, "in udp 53 sg-1"},
		{"aws_vpc_security_group_ingress_rule", `"security_group_id":"sg-1","ip_protocol":"6","from_port":443,"to_port":443,"referenced_security_group_id":"sg-2"`, "in tcp 443 sg-2"},
		{"aws_vpc_security_group_egress_rule", `"security_group_id":"sg-1","ip_protocol":"58","from_port":null,"to_port":null,"cidr_ipv6":"::/0"`, "out icmpv6 ::/0"},
	} {
		d := parse(t, state(resource(c.resourceType, c.attributes)))[0]
		if got := describeRules(d.Rules); got != c.want || d.ID != "sg-1" || d.Unresolved != "" {
			t.Errorf("%s: got %q on %q (%s), want %q", c.resourceType, got, d.ID, d.Unresolved, c.want)
		}
	}
}

func TestResourceTypes(t *testing.T) {
	type declaration = snapshot.Declaration
	one := []string{"sg-1"}
	for _, c := range []struct {
		resourceType, attributes string
		want                     declaration
	}{
		{"aws_launch_template", `"id":"lt-1","default_version":2,"user_data":"` + secret + `","network_interfaces":[{"device_index":1,"network_card_index":null,"security_groups":["sg-1"]}]`,
			declaration{Kind: snapshot.KindTemplate, ID: "lt-1", Template: snapshot.TemplateRef{ID: "lt-1", Version: "2"}, Cards: []snapshot.Card{{Slot: snapshot.Slot{Device: 1}, Groups: one}}}},
		{"aws_launch_configuration", `"id":"old","security_groups":["sg-1"]`, declaration{Kind: snapshot.KindLaunchConfiguration, ID: "old", Groups: one}},
		{"aws_autoscaling_group", `"id":"web","mixed_instances_policy":[{"launch_template":[{"launch_template_specification":[{"launch_template_id":"lt-1","version":""}]}]}]`,
			declaration{Kind: snapshot.KindScalingGroup, ID: "web", Template: snapshot.TemplateRef{ID: "lt-1", Version: "$Default"}}},
		{"aws_instance", `"id":"i-1","security_groups":["by-name"],"vpc_security_group_ids":["sg-1"]`, declaration{Kind: snapshot.KindInstance, ID: "i-1", Groups: one}},
		{"aws_network_interface_sg_attachment", `"id":"sg-1_eni-1","network_interface_id":"eni-1","security_group_id":"sg-1"`, declaration{Kind: snapshot.KindAttachment, ID: "eni-1", Groups: one}},
		{"aws_vpc_endpoint_security_group_association", `"vpc_endpoint_id":"vpce-1","security_group_id":"sg-1","replace_default_association":true`,
			declaration{Kind: snapshot.KindAttachment, ID: "vpce-1", Groups: one, ReplacesDefault: true}},
		{"aws_eks_cluster", `"name":"prod","vpc_config":[{"security_group_ids":["sg-1"],"cluster_security_group_id":"sg-2"}]`, declaration{Kind: snapshot.KindCluster, ID: "prod", Groups: one}},
		{"aws_eks_node_group", `"id":"prod:web","launch_template":[{"id":"lt-1","version":"3"}]`, declaration{Kind: snapshot.KindNodeGroup, ID: "prod/web", Template: snapshot.TemplateRef{ID: "lt-1", Version: "3"}}},
		{"aws_vpc_endpoint", `"id":"vpce-1","vpc_endpoint_type":"Interface","policy":"{}","security_group_ids":["sg-1"]`, declaration{Kind: snapshot.KindEndpoint, ID: "vpce-1", Groups: one}},
		{"aws_ec2_client_vpn_network_association", `"id":"cvpn-assoc-1","client_vpn_endpoint_id":"cvpn-1","security_groups":["sg-1"]`, declaration{Kind: snapshot.KindVPN, ID: "cvpn-1", Groups: one}},
		{"aws_kms_key_policy", `"id":"k","key_id":"k","policy":"{}"`, declaration{Kind: snapshot.KindKeyPolicy, ID: "k", Policy: "{}"}},
		{"aws_kms_grant", `"id":"k:g","key_id":"k","grant_token":"` + secret + `","grantee_principal":"role","operations":["Encrypt","Decrypt"],"constraints":[{"encryption_context_subset":{"a":"b"}}]`,
			declaration{Kind: snapshot.KindGrant, ID: "k", Grant: &snapshot.Grant{Grantee: "role", Operations: []string{"Decrypt", "Encrypt"}, Constraints: []string{"subset:a=b"}}}},
		{"aws_ebs_default_kms_key", `"key_arn":"arn:aws:kms:eu-west-1:444455556666:key/k"`, declaration{Kind: snapshot.KindDefaultKey, ID: "arn:aws:kms:eu-west-1:444455556666:key/k", Region: "eu-west-1"}},
		{"aws_ebs_encryption_by_default", `"id":"terraform-1","enabled":true`, declaration{Kind: snapshot.KindEncryptByDefault, Enabled: true}},
	} {
		c.want.Tool, c.want.Source, c.want.Address = snapshot.Terraform, "main.tfstate", c.resourceType+".it"
		if diff := cmp.Diff([]declaration{c.want}, parse(t, state(resource(c.resourceType, c.attributes))), byValue); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.resourceType, diff)
		}
	}
}

var modular = state(
	`{"mode":"data","type":"aws_security_group","name":"theirs","instances":[{"attributes":{"id":"sg-9","arn":"arn:aws:ec2:us-east-1:444455556666:security-group/sg-9"}}]}`,
	resource("aws_db_instance", `"password":"`+secret+`","name":7,"policy":{"odd":true}`),
	resource("aws_vpc_endpoint", `"id":"vpce-1","vpc_endpoint_type":"Gateway"`),
	`{"instances":[{"index_key":"é\"","status":"tainted","attributes":{"id":"sg-1",`+groupARN+`}},{"index_key":0,"deposed":"1a","attributes":{"id":"sg-0"}}],
	  "mode":"managed","module":"module.net[1]","name":"web","provider":"aws","type":"aws_security_group"}`,
	`{"mode":"managed","type":"aws_security_group_rule","name":"ssh","provider":"aws","instances":[{"index_key":2,"deposed":"1b",
	  "attributes":{"security_group_id":"sg-1","type":"ingress","protocol":"-1","self":true}}]}`)

const modularShown = `{"format_version":"1.0","values":{"outputs":{},"root_module":{"child_modules":[{"child_modules":[{"resources":[
  {"address":"module.net[1].aws_security_group.web[\"é\\\"\"]","mode":"managed","type":"aws_security_group","tainted":true,"values":{"id":"sg-1",` + groupARN + `}},
  {"address":"module.net[1].aws_security_group.web[0]","mode":"managed","type":"aws_security_group","deposed_key":"1a","values":{"id":"sg-0"}}]}]}],
  "resources":[{"address":"data.aws_security_group.theirs","mode":"data","type":"aws_security_group","values":{"id":"sg-9"}},
  {"address":"aws_security_group_rule.ssh[2]","mode":"managed","type":"aws_security_group_rule","deposed_key":"1b",
   "values":{"security_group_id":"sg-1","type":"ingress","protocol":"-1","self":true}}]}}}`

func TestEveryFormOfAStateReadsAlike(t *testing.T) {
	want := []snapshot.Declaration{
		{Address: `module.net[1].aws_security_group.web["é\""]`, Kind: snapshot.KindGroup},
		{Address: "aws_security_group_rule.ssh[2]", Kind: snapshot.KindRule,
			Rules: []snapshot.DeclaredRule{{Rule: snapshot.Rule{Traffic: snapshot.NewTraffic("all", 0, 0), Group: "sg-1"}, Optional: true}}},
	}
	for i := range want {
		d := &want[i]
		d.Tool, d.Source, d.ID, d.Account, d.Region = snapshot.Terraform, "main.tfstate", "sg-1", "111122223333", "eu-west-1"
	}
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+modularShown)))
	for name, text := range map[string]string{
		"raw": modular, "shown": modularShown, "BOM": "\ufeff" + modular, "CRLF": strings.ReplaceAll(modular, "\n", "\r\n"), "UTF-16": string(wide),
	} {
		if diff := cmp.Diff(want, parse(t, text), byValue); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestASettingIsWhereItsProviderIs(t *testing.T) {
	setting := resource("aws_ebs_encryption_by_default", `"enabled":true`)
	here := resource("aws_sqs_queue", `"arn":"arn:aws:sqs:eu-west-1:111122223333:q"`)
	there := resource("aws_sqs_queue", `"arn":"arn:aws:sqs:us-east-1:111122223333:q"`)
	aliased := func(r string) string { return strings.Replace(r, `"provider":"aws"`, `"provider":"aws.other"`, 1) }
	for _, c := range []struct{ state, want string }{
		{state(setting), "  false"},
		{state(setting, here, aliased(there)), "111122223333 eu-west-1 false"},
		{state(setting, here, there, here), "111122223333  true"},
		{state(aliased(setting), here), "  true"},
	} {
		d := parse(t, c.state)[0]
		if got := fmt.Sprintf("%s %s %t", d.Account, d.Region, d.Unplaced); got != c.want {
			t.Errorf("got %q, want %q, for\n%s", got, c.want, c.state)
		}
	}
}

func TestAMalformedResourceSparesTheOthers(t *testing.T) {
	const header = `{"mode":"managed","type":"aws_security_group","name":"it",`
	for broken, want := range map[string]string{
		resource("aws_security_group", `"id":"sg-2","ingress":"`+secret+`"`):                                      "its ingress has the wrong type",
		resource("aws_security_group", `"id":"sg-2","ingress":[{"protocol":"tcp","cidr_blocks":["`+secret+`"]}]`): "not a CIDR",
		resource("aws_security_group_rule", `"security_group_id":"sg-2","protocol":"tcp","from_port":1e99`):       "its from_port has the wrong type",
		resource("aws_security_group_rule", `"security_group_id":"sg-2","protocol":"tcp","type":"`+secret+`"`):    "neither ingress nor egress",
		resource("aws_vpc_security_group_ingress_rule", `"ip_protocol":"tcp","from_port":1,"cidr_ipv4":"::/0"`):   "lacks the id",
		resource("aws_vpc_security_group_ingress_rule", `"security_group_id":"sg-2","ip_protocol":"tcp"`):         "no peer",
		header + `"instances":[{"attributes_flat":{"id":"sg-2"}}]}`:                                               "flat form",
		header + `"instances":{"a":[1]}}`:          "not a list",
		header + `"instances":["` + secret + `"]}`: "wrong type",
		`["` + secret + `"]`:                       "no type",
	} {
		declared := parse(t, state(broken, resource("aws_security_group", `"id":"sg-1"`)))
		if len(declared) != 2 || !strings.Contains(declared[0].Unresolved, want) || declared[1].Unresolved != "" || strings.Contains(fmt.Sprint(declared), secret) {
			t.Errorf("got %+v, want the first to say %q", declared, want)
		}
	}
}

var refusals = []struct {
	text, want string
	notState   bool
}{
	{" \n", "empty", false},
	{`{"serial":3,"meta":{},"encrypted_data":"` + secret + `","encryption_version":"v0"}`, "encrypted", false},
	{modular[:len(modular)/2], "truncated at line 4", false},
	{`{"version":4,"serial":1,"outputs":{"a":"` + secret, "truncated", false},
	{"{\"version\":4,\"serial\":1,\n\"outputs\":" + secret + "}", "damaged in the value that starts near line 2", false},
	{`{"version":3,"serial":1,"modules":[{"resources":{}}]}`, "version 3", false},
	{`{"version":5,"serial":1,"resources":[]}`, "version 5", false},
	{`{"format_version":"2.0"}`, "newer", false},
	{modular + modular, "more follows", false},
	{`{"version":4,"serial":1,"outputs":` + strings.Repeat("[", 1e6), "nested", false},
	{`{"format_version":"1.0","values":{"root_module":` + strings.Repeat(`{"child_modules":[`, 1e4), "nested", false},
	{`{"version":3,"serial":1,"backend":{"config":{"secret_key":"` + secret + `"}}}`, "backend", true},
	{`{"format_version":"1.2","variables":{"password":{"value":"` + secret + `"}},"planned_values":{}}`, "a plan", true},
	{"PK\x03\x04" + secret, "a plan", true},
	{"# database\nresource \"aws_db_instance\" \"db\" { password = \"" + secret + "\" }", "source (.tf)", true},
	{`{"resource":{"aws_vpc":{}}}`, "source (.tf)", true},
	{`{"name":"app","version":"1.0.0"}`, "not state", true},
	{`["` + secret + `"]`, "not state", true},
}

func TestRefusalsSayWhyAndQuoteNothing(t *testing.T) {
	for _, c := range refusals {
		_, err := Parse(strings.NewReader(c.text), "x")
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) || errors.Is(err, ErrNotState) != c.notState {
			t.Errorf("%.60q: got %v, want %q (not state: %t)", c.text, err, c.want, c.notState)
		}
	}
}

func TestAnEmptyStateDeclaresNothing(t *testing.T) {
	for _, text := range []string{`{"format_version":"1.0"}`, state(), `{"version":4,"serial":1,"resources":null}`} {
		if declared := parse(t, text); len(declared) != 0 {
			t.Errorf("%s declares %v", text, declared)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(modular))
	f.Add([]byte(modularShown))
	for _, c := range refusals {
		f.Add([]byte(c.text[:min(len(c.text), 500)]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		declared, err := Parse(bytes.NewReader(data), "x")
		if err != nil && (declared != nil || strings.Contains(err.Error(), secret)) {
			t.Fatalf("an error came with data: %v", err)
		}
		for _, d := range declared {
			if d.Unresolved == "" && d.ID == "" && d.Kind != snapshot.KindEncryptByDefault {
				t.Fatalf("%+v names nothing, yet counts as resolved", d)
			}
		}
		if _, err := json.Marshal(declared); err != nil {
			t.Fatal(err)
		}
	})
}

// BenchmarkParse100MB reads one for_each of rules, which is the worst case:
// every instance is kept. peak-MB is all the memory that Go took from the system.
func BenchmarkParse100MB(b *testing.B) {
	const size, limitMB = 100e6, 300
	rule := `{"index_key":"a","attributes":{` + groupARN + `,"security_group_id":"sg-1","ip_protocol":"tcp","from_port":1,"to_port":1,"cidr_ipv4":"10.0.0.0/8"},"private":"` +
		strings.Repeat("x", 750) + `"},`
	count := size / len(rule)
	b.SetBytes(size)
	for b.Loop() {
		parts := []io.Reader{strings.NewReader(`{"version":4,"resources":[{"mode":"managed","type":"aws_vpc_security_group_ingress_rule","name":"r","provider":"aws","instances":[`)}
		for range count {
			parts = append(parts, strings.NewReader(rule))
		}
		declared, err := Parse(io.MultiReader(append(parts, strings.NewReader("{}]}]}"))...), "big")
		if err != nil || len(declared) != count+1 {
			b.Fatalf("read %d rules of %d: %v", len(declared), count+1, err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	peak := float64(memory.Sys) / 1e6
	if b.ReportMetric(peak, "peak-MB"); peak > limitMB {
		b.Errorf("took %.0f MB, more than %d", peak, limitMB)
	}
}
