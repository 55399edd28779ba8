package connect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"k8s.io/client-go/rest"
)

const (
	// attemptTimeout keeps one hung connection from using up all of Await's time.
	attemptTimeout = 15 * time.Second
	// A request is retried for about 4 seconds in all, which covers a dropped connection or a failover of the API server.
	requestRetries = 4
	minRetryWait   = 250 * time.Millisecond
	maxRetryWait   = 4 * time.Second
)

// Await returns once the API server answers an authenticated request. Until ctx ends, it retries the errors
// of a new cluster: DNS failures, refused connections, 5xx, and the 401 or 403 before access has propagated.
func Await(ctx context.Context, cfg *rest.Config) error {
	httpClient, err := rest.HTTPClientFor(cfg)
	if err != nil {
		return fmt.Errorf("configure the Kubernetes client: %w", err)
	}
	server, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return fmt.Errorf("configure the Kubernetes client: %w", err)
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, server.JoinPath("api").String(), nil)
	if err != nil {
		return err
	}
	var last error
	client := newRetryClient(httpClient.Transport, math.MaxInt32)
	client.HTTPClient.Timeout = attemptTimeout
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		last = err
		if err == nil && response.StatusCode != http.StatusOK {
			last = fmt.Errorf("it answers %s", response.Status)
		}
		if err == nil && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden}, response.StatusCode) {
			return true, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	response, err := client.Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	// The cluster's last answer says more than the deadline's error.
	if err := cmp.Or(last, err); err != nil {
		return fmt.Errorf("cannot reach the cluster at %s: %w", server.Redacted(), err)
	}
	return nil
}

// Retrying returns a copy of cfg whose requests ride out a dropped connection or a restarting
// API server. Writes are repeated too, so they must be safe to repeat.
func Retrying(cfg *rest.Config) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &retryablehttp.RoundTripper{Client: newRetryClient(next, requestRetries)}
	})
	return cfg
}

func newRetryClient(transport http.RoundTripper, retries int) *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: transport,
			// Following a redirect here would hand the cluster's credentials to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax: retries, RetryWaitMin: minRetryWait, RetryWaitMax: maxRetryWait,
		CheckRetry:   retryablehttp.DefaultRetryPolicy,
		Backoff:      retryablehttp.DefaultBackoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}
