package scenarios

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"driftaudit/internal/sets"
)

// stack is a deployed stack. Its text may hold the <names> of a fixture.
type stack struct {
	name, template string
	// resources are "LOGICAL TYPE PHYSICAL", and exports "NAME VALUE".
	resources, exports []string
}

// withStacks adds CloudFormation to a trial's fake AWS.
type withStacks struct {
	*trial
	stacks []stack
	denied string
}

func (w withStacks) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(r.URL.Host, "cloudformation.") {
		return w.aws.RoundTrip(r)
	}
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	action, reply := form.Get("Action"), httptest.NewRecorder()
	if action == w.denied {
		reply.WriteHeader(http.StatusForbidden)
		fmt.Fprint(reply, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
		return reply.Result(), nil
	}
	result, err := w.result(action, form.Get("StackName"))
	fmt.Fprintf(reply, "<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	return reply.Result(), err
}

func (w withStacks) result(action, name string) (result string, err error) {
	expand := func(text string) string {
		expanded, problem := w.aws.Expand(text)
		if problem != nil {
			err = problem
		}
		return html.EscapeString(expanded)
	}
	members := func(format string, lines []string) string {
		return strings.Join(sets.Map(lines, func(line string) string {
			return "<member>" + fmt.Sprintf(format, sets.Map(strings.Fields(expand(line)), func(field string) any { return field })...) + "</member>"
		}), "")
	}
	var listing string
	for _, s := range w.stacks {
		listing += fmt.Sprintf("<member><StackId>%s</StackId><StackName>%[1]s</StackName><StackStatus>CREATE_COMPLETE</StackStatus><Outputs>%s</Outputs></member>",
			s.name, members("<ExportName>%s</ExportName><OutputValue>%s</OutputValue>", s.exports))
	}
	asked := w.stacks[max(slices.IndexFunc(w.stacks, func(s stack) bool { return s.name == name }), 0)]
	result = map[string]string{
		"ListStacks":     "<StackSummaries>" + listing + "</StackSummaries>",
		"DescribeStacks": "<Stacks>" + listing + "</Stacks>",
		"GetTemplate":    "<TemplateBody>" + expand(asked.template) + "</TemplateBody>",
		"ListStackResources": "<StackResourceSummaries>" + members(
			"<LogicalResourceId>%s</LogicalResourceId><ResourceType>AWS::%s</ResourceType><PhysicalResourceId>%s</PhysicalResourceId>", asked.resources,
		) + "</StackResourceSummaries>",
	}[action]
	return result, err
}

var (
	networkStack = stack{
		name:      "network",
		template:  `Resources: {Web: {Properties: {SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 10.0.0.0/8}]}}}`,
		resources: []string{"Web EC2::SecurityGroup <web>"}, exports: []string{"web-group <web>"},
	}
	clientStack = stack{
		name:      "client",
		template:  `Resources: {In: {Properties: {GroupId: !ImportValue web-group, IpProtocol: tcp, FromPort: 80, ToPort: 80, CidrIp: 0.0.0.0/0}}}`,
		resources: []string{"In EC2::SecurityGroupIngress sgr-1"},
	}
)

func egressStack(group string) stack {
	return stack{
		name:      "nodes",
		template:  `Resources: {Out: {Properties: {GroupId: "` + group + `", IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 10.0.0.0/8}}}`,
		resources: []string{"Out EC2::SecurityGroupEgress sgr-2"},
	}
}

func TestStacks(t *testing.T) {
	const (
		web      = "groups: {web: {in: [tcp 443 from 10.0.0.0/8, tcp 80 from 0.0.0.0/0]}}\n"
		narrowed = "groups: {web: {in: [tcp 443 from 10.0.0.0/8], out: [tcp 443 to 10.0.0.0/8]}}\n"
	)
	both := []stack{networkStack, clientStack}
	unknownPeer := clientStack
	unknownPeer.template = strings.Replace(clientStack.template, "0.0.0.0/0", `"{{resolve:ssm:office}}"`, 1)
	for name, c := range map[string]struct {
		fixture, denied string
		stacks          []stack
	}{
		"stacks add up, and the default egress stays": {fixture: web, stacks: both},
		"a state and a stack add up": {stacks: []stack{networkStack}, fixture: web +
			`# state: aws_vpc_security_group_ingress_rule.http {"security_group_id": "<web>", "ip_protocol": "tcp", "from_port": 80, "to_port": 80, "cidr_ipv4": "0.0.0.0/0"}`},
		"a stray": {stacks: []stack{networkStack}, fixture: web + `# want: iac-rule-drift high <web> "source":"network" "address":"Web" "input":"cloudformation"`},
		"a rule of another stack is gone": {stacks: both, fixture: "groups: {web: {in: [tcp 443 from 10.0.0.0/8]}}\n" +
			`# want: iac-rule-drift medium <web> "source":"client" authorize-security-group-ingress`},
		"an unresolved rule covers only what it might be": {stacks: []stack{networkStack, unknownPeer},
			fixture: "groups: {web: {in: [tcp 443 from 10.0.0.0/8, tcp 80 from 0.0.0.0/0, tcp 22 from 10.0.0.0/8]}}\n" +
				"# want: iac-rule-drift medium <web> FromPort=22\n# gap: cloudformation:GetTemplate client/In dynamic"},
		"ListStacks denied":         {stacks: both, denied: "ListStacks", fixture: web + "# gap: cloudformation:ListStacks iac-rule-drift permission"},
		"DescribeStacks denied":     {stacks: both, denied: "DescribeStacks", fixture: web + "# gap: cloudformation:DescribeStacks iac-rule-drift permission"},
		"GetTemplate denied":        {stacks: both, denied: "GetTemplate", fixture: web + "# gap: cloudformation:GetTemplate iac-rule-drift permission"},
		"ListStackResources denied": {stacks: both, denied: "ListStackResources", fixture: web + `# state: aws_security_group.web {"id": "<web>"}` + "\n# gap: cloudformation:ListStackResources iac-rule-drift"},
		"egress displaced": {stacks: []stack{networkStack, egressStack("<web>")},
			fixture: narrowed + `# want: iac-rule-drift medium <web> displaced "source":"nodes"`},
		"egress restored": {stacks: []stack{networkStack, egressStack("<web>")},
			fixture: "groups: {web: {in: [tcp 443 from 10.0.0.0/8], out: [tcp 443 to 10.0.0.0/8, all to 0.0.0.0/0]}}"},
		"egress displaced on Terraform's group": {stacks: []stack{egressStack("<web>")}, fixture: "groups: {web: {out: [tcp 443 to 10.0.0.0/8]}}\n" +
			`# state: aws_security_group_rule.out {"security_group_id": "<web>", "type": "egress", "protocol": "-1", "cidr_blocks": ["0.0.0.0/0"]}` +
			"\n# want: iac-rule-drift medium <web> lost aws_security_group_rule.out revokes"},
		"eksctl narrows its control plane group": {stacks: []stack{networkStack, egressStack("<web>")},
			fixture: narrowed + "clusters: {prod: {additional_groups: [web]}}"},
		"the cluster group's loss is one finding": {stacks: []stack{egressStack("<prod-sg>")},
			fixture: "clusters: {prod: {cluster_group: {out: [all to self, tcp 443 to 10.0.0.0/8]}}}\n" + `# want: cluster-egress-revoked medium <prod-sg> "source":"nodes"`},
	} {
		forEach(t, []scenario{{name, "name: stacks\n" + c.fixture + "\n"}}, func(t *testing.T, s scenario) {
			trial := s.prepare(t)
			trial.collect.Transport, trial.collect.CloudFormation = withStacks{trial, c.stacks, c.denied}, true
			report := trial.run(t)
			trial.verify(t, report)
			for _, f := range report.Findings {
				answersTheFourQuestions(t, f)
			}
		})
	}
}
