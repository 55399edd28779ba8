// Package probe calls the servers that pools name: Prometheus, HTTP checks and webhooks.
// Its errors hold no credential, no URL from a Secret and no part of an answer's body.
// Start with Caller.Check in check.go. caller.go makes the requests.
package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

const (
	// callTimeout covers a call with its retries.
	callTimeout = 10 * time.Second
	// maxBodyBytes bounds the memory that a query with many series can take.
	maxBodyBytes = 1 << 20
	// maxHeaderBytes does the same for the headers.
	maxHeaderBytes = 64 << 10
	// maxRetries rides out a dropped connection. The waits between attempts stay well within callTimeout.
	maxRetries   = 2
	minRetryWait = 100 * time.Millisecond
	maxRetryWait = time.Second
)

var errLinkLocal = errors.New("link-local and instance metadata addresses are refused")

// Caller makes calls with the credentials of labelled Secrets in Tenon's namespace.
type Caller struct {
	secrets client.Reader
	timeout time.Duration
}

// NewCaller returns a caller that reads Secrets through secrets at each call.
func NewCaller(secrets client.Reader) *Caller {
	return &Caller{secrets: secrets, timeout: callTimeout}
}

// Post sends body as JSON, and fails unless the answer is a 2xx.
func (c *Caller) Post(ctx context.Context, to v1.Endpoint, body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return fmt.Errorf("encode the body: %w", err)
	}
	got, err := c.call(ctx, to, request{method: http.MethodPost, contentType: "application/json", body: encoded})
	if err == nil && !got.ok() {
		return got.statusError()
	}
	return err
}

type request struct {
	method, subPath, contentType string
	body                         []byte
	// readBody is false where only the status counts.
	readBody bool
}

type response struct {
	status int
	body   []byte
}

func (r response) ok() bool { return r.status/100 == 2 }

func (r response) statusError() error {
	return fmt.Errorf("the server answered %d %s", r.status, http.StatusText(r.status))
}

func (c *Caller) call(ctx context.Context, to v1.Endpoint, r request) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	secret, err := c.readSecret(ctx, to.SecretName)
	if err != nil {
		return response{}, err
	}
	req, err := newRequest(ctx, to, secret, r)
	if err != nil {
		return response{}, err
	}
	httpClient, err := newClient(secret["ca.crt"])
	if err != nil {
		return response{}, err
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return response{}, redactError(err)
	}
	defer resp.Body.Close()
	got := response{status: resp.StatusCode}
	if r.readBody {
		if got.body, err = io.ReadAll(io.LimitReader(resp.Body, maxBodyBytes+1)); err != nil {
			return response{}, fmt.Errorf("read the answer: %w", redactError(err))
		}
		if len(got.body) > maxBodyBytes {
			return response{}, errors.New("the answer is larger than 1 MiB; aggregate the query")
		}
	}
	return got, nil
}

// readSecret returns the data of a Secret that is labelled with v1.LabelCredentials. Without that check, whoever may
// edit a pool could have any Secret of the namespace sent to a server of their choice.
func (c *Caller) readSecret(ctx context.Context, name string) (map[string][]byte, error) {
	if name == "" {
		return nil, nil
	}
	var secret corev1.Secret
	if err := c.secrets.Get(ctx, client.ObjectKey{Namespace: v1.Namespace, Name: name}, &secret); err != nil {
		return nil, fmt.Errorf("read Secret %s/%s: %w", v1.Namespace, name, err)
	}
	if secret.Labels[v1.LabelCredentials] != "true" {
		return nil, fmt.Errorf("the Secret %[1]s/%[2]s is not labelled for checks and webhooks; "+
			"if it is meant for them, run `kubectl -n %[1]s label --overwrite secret %[2]s %[3]s=true`", v1.Namespace, name, v1.LabelCredentials)
	}
	return secret.Data, nil
}

func newRequest(ctx context.Context, to v1.Endpoint, secret map[string][]byte, r request) (*retryablehttp.Request, error) {
	key := func(name string) string { return strings.TrimSpace(string(secret[name])) }
	address, err := url.Parse(cmp.Or(key("url"), to.URL))
	if err != nil || !slices.Contains([]string{"http", "https"}, address.Scheme) || address.Host == "" {
		return nil, errors.New("neither url nor the Secret's key url is an http or https URL")
	}
	if r.subPath != "" {
		address = address.JoinPath(r.subPath)
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, r.method, address.String(), r.body)
	if err != nil {
		return nil, redactError(err)
	}
	req.Header.Set("User-Agent", "tenon")
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	if token := key("token"); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	} else if user := key("username"); user != "" {
		req.SetBasicAuth(user, key("password"))
	}
	if req.Header.Get("Authorization") != "" && address.Scheme == "http" && key("url") == "" {
		return nil, fmt.Errorf("the credentials of Secret %s/%s would be sent unencrypted; "+
			"use an https URL, or put the http URL in the Secret's key url", v1.Namespace, to.SecretName)
	}
	return req, nil
}

func newClient(caPEM []byte) (*retryablehttp.Client, error) {
	// There is no proxy, which would hide the address from refuseLinkLocal.
	transport := &http.Transport{
		DialContext:            (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return refuseLinkLocal(address) }}).DialContext,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	if len(caPEM) > 0 {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(caPEM) {
			return nil, errors.New("the Secret's key ca.crt holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: transport,
			// A redirect could take the credentials elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax: maxRetries, RetryWaitMin: minRetryWait, RetryWaitMax: maxRetryWait,
		// Retry-After is ignored: waiting for it could turn a failing check into a timeout, which is inconclusive.
		Backoff: func(least, most time.Duration, attempt int, _ *http.Response) time.Duration {
			return retryablehttp.DefaultBackoff(least, most, attempt, nil)
		},
		CheckRetry: func(ctx context.Context, resp *http.Response, err error) (bool, error) {
			if errors.Is(err, errLinkLocal) {
				return false, nil
			}
			return retryablehttp.DefaultRetryPolicy(ctx, resp, err)
		},
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}, nil
}

// refuseLinkLocal keeps calls away from instance metadata and pod credentials. It sees the IP address that is about to
// be dialled, so that no DNS answer gets around it.
func refuseLinkLocal(address string) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("check the address: %w", err)
	}
	ip := target.Addr().Unmap().WithZone("")
	// EC2 serves instance metadata and pod credentials over IPv6 from a range that is not link-local.
	if ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() || netip.MustParsePrefix("fd00:ec2::/32").Contains(ip) {
		return errLinkLocal
	}
	return nil
}

// redactError keeps the kind of a failure. It drops the URL, which may be secret, and the local port, which would
// change the message with every call.
func redactError(err error) error {
	var dns *net.DNSError
	var op *net.OpError
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.Is(err, errLinkLocal):
		return errLinkLocal
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the server did not answer in time")
	case errors.As(err, &dns):
		return errors.New("look up the host: " + dns.Err)
	case errors.As(err, &certificate):
		return errors.New("the server's certificate is not trusted; put its authority in the Secret's key ca.crt")
	case errors.As(err, &op):
		return op.Err
	}
	return errors.New("the server's answer is not valid HTTP, or the request could not be made")
}
