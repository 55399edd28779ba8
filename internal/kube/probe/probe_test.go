package probe

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// oneSecret holds the Secret tenon-system/s.
type oneSecret struct {
	client.Reader
	data map[string]string
	// labels, if not nil, replace the label that offers the Secret.
	labels map[string]string
}

func (s oneSecret) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	if key != (client.ObjectKey{Namespace: v1.Namespace, Name: "s"}) {
		return errors.New("not found")
	}
	secret := obj.(*corev1.Secret)
	secret.Labels = map[string]string{v1.LabelCredentials: "true"}
	if s.labels != nil {
		secret.Labels = s.labels
	}
	secret.Data = map[string][]byte{}
	for k, v := range s.data {
		secret.Data[k] = []byte(v)
	}
	return nil
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func outcome(err error) string {
	switch {
	case err == nil:
		return "passes"
	case errors.As(err, new(*Failure)):
		return "fails"
	}
	return "unreadable"
}

func TestLinkLocalAndMetadataAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.169.254:80": true, "169.254.170.23:80": true, "[::ffff:169.254.169.254]:80": true,
		"[fe80::1%eth0]:80": true, "[fd00:ec2::254]:80": true, "[fd00:ec2::23]:80": true,
		"10.0.0.1:9090": false, "127.0.0.1:9090": false, "[fd12::1]:443": false,
	} {
		assert.Equal(t, refused, errors.Is(refuseLinkLocal(address), errLinkLocal), address)
	}
}

func TestHTTPCheckOutcomeFollowsTheStatus(t *testing.T) {
	for status, want := range map[int]string{200: "passes", 204: "passes", 302: "unreadable", 401: "unreadable", 404: "unreadable", 412: "fails", 503: "fails"} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "/", r.URL.Path, "redirects are not followed")
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
			})
			assert.Equal(t, want, outcome(NewCaller(nil).Check(t.Context(), v1.Check{HTTP: &v1.Endpoint{URL: url}})))
		})
	}
}

func TestPrometheusCheckOutcomeFollowsTheSamples(t *testing.T) {
	const query = `sum(rate(errors{path="/a&b"}[1m])) + 0`
	vector := func(values ...string) string {
		for i, v := range values {
			values[i] = `{"metric":{},"value":[1.5,"` + v + `"]}`
		}
		return `{"status":"success","data":{"resultType":"vector","result":[` + strings.Join(values, ",") + `]}}`
	}
	for name, tc := range map[string]struct{ body, want string }{
		"within bounds":    {vector("0.5", "1"), "passes"},
		"one series high":  {vector("0.5", "1.1"), "fails"},
		"low":              {vector("-1"), "fails"},
		"infinite":         {vector("+Inf"), "fails"},
		"a scalar":         {`{"data":{"resultType":"scalar","result":[1,"0"]}}`, "passes"},
		"empty":            {vector(), "unreadable"},
		"not a number":     {vector("NaN"), "unreadable"},
		"a range":          {`{"data":{"resultType":"matrix","result":[]}}`, "unreadable"},
		"a histogram":      {`{"data":{"resultType":"vector","result":[{"histogram":[1,{"count":"1","sum":"1"}]}]}}`, "unreadable"},
		"only a time":      {`{"data":{"resultType":"vector","result":[{"value":[1]}]}}`, "unreadable"},
		"text for a value": {vector("sesame"), "unreadable"},
		"a login page":     {"<html>", "unreadable"},
		"too large":        {vector("1") + strings.Repeat(" ", maxBodyBytes), "unreadable"},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/prefix/api/v1/query", r.URL.Path)
			assert.Equal(t, query, r.FormValue("query"))
			_, _ = io.WriteString(w, tc.body)
		})
		check := v1.Check{Prometheus: &v1.PrometheusCheck{Server: v1.Endpoint{URL: url + "/prefix/"}, Query: query, Min: "0", Max: "1"}}
		err := NewCaller(nil).Check(t.Context(), check)
		assert.Equal(t, tc.want, outcome(err), name)
		assert.NotContains(t, fmt.Sprint(err), "sesame", "an error quotes nothing of the body")
	}
}

func TestPostRetriesWithTheSecretsURLAuthorityAndPassword(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, []string{"/hook", "me", "sesame", `"hello"`}, []string{r.URL.Path, user, password, string(body)})
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()
	caller := NewCaller(oneSecret{data: map[string]string{
		"url": server.URL + "/hook\n", "username": "me", "password": "sesame",
		"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}})
	require.NoError(t, caller.Post(t.Context(), v1.Endpoint{SecretName: "s"}, "hello"))
	assert.EqualValues(t, 2, calls.Load())
	assert.ErrorContains(t, caller.Post(t.Context(), v1.Endpoint{SecretName: "other"}, "hello"), "Secret tenon-system/other")
}

func TestCredentialsGoOnlyWhereTheirSecretAllows(t *testing.T) {
	var received atomic.Value
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received.Store(r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, `{"data":{"resultType":"scalar","result":[1,"0"]}}`)
	})
	plain, secure := serve(t, handler), httptest.NewTLSServer(handler)
	defer secure.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	type keys = map[string]string
	const noCall, label = "no call", "kubectl -n tenon-system label --overwrite secret s tenon.sh/credentials=true"

	for name, tc := range map[string]struct {
		url           string
		labels, data  keys
		sent, refusal string
	}{
		"no label":                {secure.URL, keys{}, keys{"token": "sesame", "ca.crt": authority}, noCall, label},
		"a label that says no":    {secure.URL, keys{v1.LabelCredentials: "false"}, keys{"token": "sesame", "ca.crt": authority}, noCall, label},
		"no label, and a URL":     {"", keys{}, keys{"url": plain}, noCall, label},
		"a token over HTTPS":      {secure.URL, nil, keys{"token": "sesame", "ca.crt": authority}, "Bearer sesame", ""},
		"a token over HTTP":       {plain, nil, keys{"token": "sesame"}, noCall, "put the http URL in the Secret's key url"},
		"a password over HTTP":    {plain, nil, keys{"username": "me", "password": "sesame"}, noCall, "would be sent unencrypted"},
		"a blank URL of its own":  {plain, nil, keys{"token": "sesame", "url": "\n"}, noCall, "would be sent unencrypted"},
		"an HTTP URL of its own":  {secure.URL, nil, keys{"token": "sesame", "url": plain}, "Bearer sesame", ""},
		"no credentials for HTTP": {plain, nil, keys{"ca.crt": authority}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			caller, to := NewCaller(oneSecret{data: tc.data, labels: tc.labels}), v1.Endpoint{URL: tc.url, SecretName: "s"}
			received.Store(noCall)
			for _, err := range []error{
				caller.Check(t.Context(), v1.Check{HTTP: &to}),
				caller.Check(t.Context(), v1.Check{Prometheus: &v1.PrometheusCheck{Server: to, Query: "up", Max: "1"}}),
				caller.Post(t.Context(), to, "hello"),
			} {
				if tc.refusal == "" {
					require.NoError(t, err)
					continue
				}
				require.ErrorContains(t, err, tc.refusal)
				assert.Equal(t, "unreadable", outcome(err), "it holds a rollout, and does not fail it")
				assert.NotContains(t, err.Error(), "sesame")
			}
			assert.Equal(t, tc.sent, received.Load())
		})
	}
}

func TestErrorsHideTheURL(t *testing.T) {
	slow := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	broken := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, url := range []string{slow + "/sesame", broken + "/sesame", "sesame"} {
		caller := NewCaller(oneSecret{data: map[string]string{"url": url}})
		caller.timeout = 500 * time.Millisecond
		err := caller.Check(t.Context(), v1.Check{HTTP: &v1.Endpoint{SecretName: "s"}})
		require.Equal(t, "unreadable", outcome(err))
		assert.NotContains(t, err.Error(), "sesame")
	}
}
