package connect

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func kubeconfig(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(path, []byte(`
current-context: a
clusters: [{name: a, cluster: {server: "https://a.example"}}, {name: b, cluster: {server: "https://b.example"}}]
users: [{name: a, user: {token: ta}}, {name: b, user: {token: tb}}]
contexts: [{name: a, context: {cluster: a, user: a}}, {name: b, context: {cluster: b, user: b}}]
`), 0o600))
	return path
}

func TestKubeSettingsSelectTheHostAndCredentials(t *testing.T) {
	file := []string{kubeconfig(t)}
	t.Setenv("KUBECONFIG", file[0])
	for name, tc := range map[string]struct {
		kube             Kube
		host, token, err string
	}{
		"a file":              {kube: Kube{ConfigPaths: file}, host: "https://a.example", token: "ta"},
		"a context":           {kube: Kube{ConfigPaths: file, Context: "b"}, host: "https://b.example", token: "tb"},
		"another user":        {kube: Kube{ConfigPaths: file, ContextAuthInfo: "b"}, host: "https://a.example", token: "tb"},
		"a host and a token":  {kube: Kube{Host: "c.example", Token: "tc"}, host: "https://c.example", token: "tc"},
		"a host alone":        {kube: Kube{Host: "https://c.example"}, host: "https://c.example"},
		"nothing":             {err: "neither"},
		"a misspelt context":  {kube: Kube{ConfigPaths: file, Context: "z"}, err: "context: z"},
		"a file that is gone": {kube: Kube{ConfigPaths: []string{file[0] + "-gone", file[0]}}, err: "config-gone"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, err := tc.kube.Load()
			if tc.err != "" {
				assert.ErrorContains(t, err, tc.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, []string{tc.host, tc.token}, []string{cfg.Host, cfg.BearerToken})
		})
	}
}

// answering returns a server that gives these statuses in turn, and then the last for ever.
func answering(t *testing.T, statuses ...int) *rest.Config {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(statuses[min(int(calls.Add(1)), len(statuses))-1])
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func TestAwaitOutlastsAClusterThatIsWarmingUp(t *testing.T) {
	assert.NoError(t, Await(t.Context(), answering(t, http.StatusServiceUnavailable, http.StatusUnauthorized, http.StatusOK)))
}

func TestAwaitGivesTheLastAnswerAtItsDeadline(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	assert.ErrorContains(t, Await(ctx, answering(t, http.StatusUnauthorized)), "401 Unauthorized")
}

func TestRetryingRepeatsAFailedRequest(t *testing.T) {
	cfg := Retrying(answering(t, http.StatusBadGateway, http.StatusOK))
	client, err := rest.HTTPClientFor(cfg)
	require.NoError(t, err)
	response, err := client.Get(cfg.Host)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

// settings returns settings whose STS grants any role, with the role's name as the access key.
func settings(t *testing.T, seen func(*http.Request)) AWS {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen(r)
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, r.FormValue("RoleArn"))
	}))
	t.Cleanup(server.Close)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_PROFILE", "")
	none := []string{os.DevNull}
	return AWS{Region: "us-east-1", AccessKey: "user", SecretKey: "s", SharedConfigFiles: none, SharedCredentialsFiles: none, Endpoints: Endpoints{STS: server.URL}}
}

func TestRolesAreAssumedInTurn(t *testing.T) {
	var calls []string
	a := settings(t, func(r *http.Request) {
		calls = append(calls, r.Header.Get("Authorization")+" "+r.FormValue("ExternalId"))
	})
	a.AssumeRoles = []AssumeRole{{RoleARN: "first"}, {RoleARN: "second", ExternalID: "ours"}}
	cfg, err := a.Load(t.Context())
	require.NoError(t, err)
	require.Equal(t, a.Endpoints.STS, *sts.NewFromConfig(cfg).Options().BaseEndpoint)

	credentials, err := cfg.Credentials.Retrieve(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "second", credentials.AccessKeyID)
	require.Len(t, calls, 2)
	assert.Contains(t, calls[0], "Credential=user/")
	assert.Regexp(t, "Credential=first/.* ours$", calls[1])
}

func TestEKSTokensAreReusedAndThenMintedAgain(t *testing.T) {
	cfg, err := settings(t, func(*http.Request) { t.Error("signing made a request") }).Load(t.Context())
	require.NoError(t, err)
	now := time.Now()
	tokens := &eksTokens{signer: sts.NewPresignClient(sts.NewFromConfig(cfg)), cluster: "a", now: func() time.Time { return now }}
	get := func() string {
		token, err := tokens.get(t.Context())
		require.NoError(t, err)
		return token
	}
	first := get()
	tokens.cluster = "b" // So that a new token differs, within the same second too.
	assert.Equal(t, first, get())
	now = now.Add(tokenLifetime)
	assert.NotEqual(t, first, get())
}
