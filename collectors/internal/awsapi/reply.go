package awsapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/semaphore"
)

const (
	attemptTimeout = 90 * time.Second
	// largeReply is the size from which replies take turns to be decoded, which bounds memory.
	largeReply = 64 << 10
	// maxReply is far beyond any page that AWS sends.
	maxReply = 256 << 20
)

// gate stands between every client and the network.
type gate struct {
	inFlight, decoding *semaphore.Weighted
}

// badReply is a reply that was cut short or does not come from AWS. The SDK
// would read some of these as an empty listing, and so as a clean account.
type badReply struct{ reason string }

func (e *badReply) Error() string { return e.reason }

// install wraps the SDK's decoder for one operation: receive runs inside it,
// and release after it.
func (g *gate) install(stack *middleware.Stack) error {
	operation, decoding := stack.ID(), false
	receive := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, body, err := g.fetch(ctx, in, next)
		if err != nil {
			return out, metadata, err
		}
		response := out.RawResponse.(*smithyhttp.Response)
		if response.StatusCode < 300 {
			if !looksLikeAWS(operation, body) {
				return out, metadata, &badReply{"the reply is not AWS's, or is incomplete; is a proxy in the way?"}
			}
			body = unreadOf(ctx).prune(body)
		}
		response.Body = io.NopCloser(bytes.NewReader(body))
		if len(body) >= largeReply {
			err = g.decoding.Acquire(ctx, 1)
			decoding = err == nil
		}
		return out, metadata, err
	}
	release := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		defer func() {
			if decoding {
				decoding = false
				g.decoding.Release(1)
			}
		}()
		return next.HandleDeserialize(ctx, in)
	}
	return errors.Join(
		stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("Receive", receive), middleware.After),
		stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("Release", release), middleware.Before))
}

// fetch sends the request and reads the whole reply.
func (g *gate) fetch(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (out middleware.DeserializeOutput, metadata middleware.Metadata, body []byte, err error) {
	if err := g.inFlight.Acquire(ctx, 1); err != nil {
		return out, metadata, nil, err
	}
	defer g.inFlight.Release(1)
	attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()

	out, metadata, err = next.HandleDeserialize(attempt, in)
	if err == nil {
		body, err = readBody(out.RawResponse.(*smithyhttp.Response))
	}
	if err != nil && attempt.Err() != nil && ctx.Err() == nil {
		err = errHung
	}
	return out, metadata, body, err
}

var errHung = &badReply{fmt.Sprintf("no complete reply within %s", attemptTimeout)}

func readBody(response *smithyhttp.Response) ([]byte, error) {
	defer func() { _ = response.Body.Close() }()
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), maxReply)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(response.Body, maxReply)); err != nil {
		return nil, &badReply{"the reply was cut short: " + err.Error()}
	}
	return body.Bytes(), nil
}

// jsonField is a field that AWS always sends, for the JSON operations whose
// answer would otherwise be taken for "none".
var jsonField = map[string]string{
	"ListClusters": "clusters", "ListNodegroups": "nodegroups", "ListAddons": "addons",
	"ListFargateProfiles": "fargateProfileNames", "ListPodIdentityAssociations": "associations",
	"DescribeCluster": "cluster", "DescribeNodegroup": "nodegroup", "DescribeAddon": "addon",
	"DescribePodIdentityAssociation": "association",
	"DescribeKey":                    "KeyMetadata", "GetKeyPolicy": "Policy", "ListGrants": "Grants", "ListAliases": "Aliases",
	"ListResourceTags": "Tags", "ListAccounts": "Accounts", "DescribeOrganization": "Organization",
	"LookupEvents": "Events",
}

func looksLikeAWS(operation string, body []byte) bool {
	body = bytes.TrimSpace(body)
	if field, ok := jsonField[operation]; ok {
		return bytes.HasPrefix(body, []byte("{")) && bytes.HasSuffix(body, []byte("}")) && bytes.Contains(body, []byte(`"`+field+`"`))
	}
	root := operation + "Response"
	last := string(body[max(bytes.LastIndexByte(body, '<'), 0):])
	return last == "</"+root+">" || strings.HasPrefix(last, "<"+root) && strings.HasSuffix(last, "/>")
}
