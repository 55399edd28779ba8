package connect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"k8s.io/client-go/rest"
)

// Await returns once the API server answers an authenticated request. Until ctx ends, it retries
// what a new cluster does for a while: not resolve, refuse, fail, or not yet know the caller.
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
	client := retrying(httpClient.Transport, math.MaxInt32)
	client.HTTPClient.Timeout = 15 * time.Second
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		if last = err; err == nil && response.StatusCode != http.StatusOK {
			last = fmt.Errorf("it answers %s", response.Status)
		}
		if err == nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
			return true, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	response, err := client.Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	if err = cmp.Or(last, err); err != nil {
		return fmt.Errorf("cannot reach the cluster at %s: %w", server.Redacted(), err)
	}
	return nil
}

// Retrying returns a copy of cfg whose requests ride out a dropped connection or a restarting
// API server. Writes are repeated too, so they must be safe to repeat.
func Retrying(cfg *rest.Config) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &retryablehttp.RoundTripper{Client: retrying(next, 4)}
	})
	return cfg
}

func retrying(transport http.RoundTripper, retries int) *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: transport,
			// Following one here would hand the cluster's credentials to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax: retries, RetryWaitMin: 250 * time.Millisecond, RetryWaitMax: 4 * time.Second,
		CheckRetry:   retryablehttp.DefaultRetryPolicy,
		Backoff:      retryablehttp.DefaultBackoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}
