package awsapi

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"golang.org/x/time/rate"
)

const (
	// burstSeconds of requests may go at once: at the default rate, half of EC2's bucket.
	burstSeconds = 2.5
	// slowestShare of the allowed rate is where repeated throttling stops slowing us.
	slowestShare = 0.1
)

// patience is how a kind of error is retried.
type patience struct {
	attempts    int
	first, most time.Duration
}

var (
	// Throttling passes, so it is outlasted. The rest must fail within seconds.
	forThrottling = patience{attempts: 30, first: 200 * time.Millisecond, most: 5 * time.Second}
	forFaults     = patience{attempts: 8, first: 25 * time.Millisecond, most: time.Second}
	forHangs      = patience{attempts: 3, first: 25 * time.Millisecond, most: time.Second}
	forExpiry     = patience{attempts: 4, first: 25 * time.Millisecond, most: time.Second}
)

// retryer paces one client and decides on its retries. It replaces the SDK's,
// whose retry quota runs dry under throttling and which gives up on a cut reply.
type retryer struct {
	credentials aws.CredentialsProvider
	limiter     *rate.Limiter
	allowed     rate.Limit

	mu       sync.Mutex
	slowedAt time.Time
}

func newRetryer(perSecond, burst float64, credentials aws.CredentialsProvider) *retryer {
	limit := rate.Limit(perSecond)
	return &retryer{credentials: credentials, limiter: rate.NewLimiter(limit, max(int(burst), 1)), allowed: limit}
}

func (r *retryer) MaxAttempts() int { return forThrottling.attempts }

func (r *retryer) IsErrorRetryable(err error) bool {
	var dns *net.DNSError
	if errors.As(err, &dns) && dns.IsNotFound {
		return false
	}
	return isThrottled(err) || IsExpired(err) || isBadReply(err) || httpStatus(err) >= 500 && !IsDenied(err) ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

// RetryDelay backs off exponentially with full jitter, or ends the retries by returning err.
func (r *retryer) RetryDelay(attempt int, err error) (time.Duration, error) {
	p := forFaults
	switch {
	case isThrottled(err):
		p = forThrottling
	case isHang(err):
		p = forHangs
	case IsExpired(err):
		p = forExpiry
		if cache, ok := r.credentials.(*aws.CredentialsCache); ok {
			cache.Invalidate()
		}
	}
	if attempt >= p.attempts {
		return 0, err
	}
	return rand.N(min(p.first<<attempt, p.most)), nil
}

func (r *retryer) GetAttemptToken(ctx context.Context) (func(error) error, error) {
	// Limiter.Wait would fail early with an error of its own when the deadline is near.
	if delay := r.limiter.Reserve().Delay(); delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return r.adapt, nil
}

// adapt halves the rate when AWS throttles, since the cluster's own
// controllers draw on the same buckets, and wins it back with each success.
func (r *retryer) adapt(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.limiter.Limit()
	switch {
	case err == nil && now < r.allowed:
		r.limiter.SetLimit(min(now+r.allowed/50, r.allowed))
	case isThrottled(err) && time.Since(r.slowedAt) > time.Second:
		r.slowedAt = time.Now()
		r.limiter.SetLimit(max(now/2, r.allowed*slowestShare))
		r.limiter.SetBurst(max(r.limiter.Burst()/2, 1))
	}
	return nil
}

func (r *retryer) GetRetryToken(context.Context, error) (func(error) error, error) {
	return r.GetInitialToken(), nil
}

func (r *retryer) GetInitialToken() func(error) error { return func(error) error { return nil } }
