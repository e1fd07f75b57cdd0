package awsapi

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
)

func TestOnlyAWholeReplyToTheRightCallPasses(t *testing.T) {
	for _, c := range []struct {
		operation, body string
		want            bool
	}{
		{"DescribeVpcs", "<?xml?>\n<DescribeVpcsResponse xmlns=\"x\"><vpcSet/></DescribeVpcsResponse>\n", true},
		{"DescribeVpcs", `<DescribeVpcsResponse xmlns="x"/>`, true},
		{"DescribeVpcs", "<DescribeVpcsResponse><vpcSet>", false},
		{"DescribeVpcs", "<DescribeSubnetsResponse></DescribeSubnetsResponse>", false},
		{"DescribeVpcs", "<html>Sign in</html>", false},
		{"DescribeVpcs", "", false},
		{"ListClusters", `{"clusters":[]}`, true},
		{"ListClusters", `{"clusters":["a"`, false},
		{"ListClusters", `{"status":"ok"}`, false},
	} {
		if got := looksLikeAWS(c.operation, []byte(c.body)); got != c.want {
			t.Errorf("%s %q: got %v", c.operation, c.body, got)
		}
	}
}

func TestPruneCutsOnlyWhatIsNamed(t *testing.T) {
	for in, want := range map[string]string{
		"<a><drop><b>1</b></drop><keep>2</keep></a>":                                    "<a><keep>2</keep></a>",
		"<a>\n <drop/>\n <dropped> x </dropped>\n</a>":                                  "<a><drop/><dropped> x </dropped>\n</a>",
		"<a><name> </name><v>&lt;drop&gt;</v></a>":                                      "<a><name> </name><v>&lt;drop&gt;</v></a>",
		"<a><![CDATA[<drop>]]><b/><drop></drop></a>":                                    "<a><![CDATA[<drop>]]><b/><drop></drop></a>",
		"<item><tagSet><item>a</item><item>wanted</item></tagSet><item>b</item></item>": "<item><tagSet><item>wanted</item></tagSet><item>b</item></item>",
		"<a><drop>never closed":                                                         "<a><drop>never closed",
	} {
		if got := string(Elements("drop").AndTagsWithout("wanted").prune([]byte(in))); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

// leaves returns each element's path and text, outside elements called drop.
// It reports false for what AWS does not send: attributes, mixed content, or a drop within a drop.
func leaves(document []byte) ([]string, bool) {
	var found, path []string
	decoder, text, isLeaf := xml.NewDecoder(strings.NewReader(string(document))), "", false
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			if len(token.Attr) > 0 || token.Name.Space != "" || strings.TrimSpace(text) != "" || token.Name.Local == "drop" && slices.Contains(path, "drop") {
				return nil, false
			}
			path, text, isLeaf = append(path, token.Name.Local), "", true
		case xml.CharData:
			text += string(token)
		case xml.EndElement:
			if !isLeaf && strings.TrimSpace(text) != "" {
				return nil, false
			}
			if !slices.Contains(path, "drop") {
				found = append(found, strings.Join(path, "/")+"="+strings.TrimSpace(text))
			}
			path, text, isLeaf = path[:len(path)-1], "", false
		case nil:
			return found, errors.Is(err, io.EOF)
		default:
			return nil, false
		}
	}
}

func FuzzPruneKeepsEveryOtherValue(f *testing.F) {
	f.Add([]byte("<a>\n<drop><b>1</b></drop>\n<b>2 &lt; 3</b><drop/></a>"))
	f.Fuzz(func(t *testing.T, document []byte) {
		want, plain := leaves(document)
		plain = plain && strings.Count(string(document), "</drop") == strings.Count(string(document), "</drop>")
		if got, _ := leaves(Elements("drop").prune(slices.Clone(document))); plain && !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestReasonsHoldNoSecret(t *testing.T) {
	for _, err := range []error{
		&processcreds.ProviderError{Err: errors.New("parse failed of process output: SECRET")},
		&smithy.GenericAPIError{Code: "InvalidSignatureException", Message: "The canonical string was x-amz-security-token:SECRET"},
		&smithy.GenericAPIError{Code: "UnauthorizedOperation", Message: "No. Encoded authorization failure message: SECRET"},
	} {
		if got := Reason(context.Background(), err); got == "" || strings.Contains(got, "SECRET") {
			t.Errorf("got %q", got)
		}
	}
}

func TestPagesOutlastEmptyPagesButNotALoop(t *testing.T) {
	for _, c := range []struct {
		tokens []string
		want   error
	}{{[]string{"a", "b", ""}, nil}, {[]string{"a", "b", "a"}, errRepeatedToken}} {
		calls := 0
		err := Pages(func(*string) (*string, error) { calls++; return &c.tokens[calls-1], nil })
		if !errors.Is(err, c.want) || calls != 3 {
			t.Errorf("%q: got %v after %d calls", c.tokens, err, calls)
		}
	}
}
