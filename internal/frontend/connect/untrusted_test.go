package connect

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func untrustedKubeconfig(cluster, user string) []byte {
	return fmt.Appendf(nil, `
apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://cluster.example", %s}}]
users: [{name: u, user: {%s}}]
`, cluster, user)
}

func TestUntrustedTakesEmbeddedCredentials(t *testing.T) {
	cfg, err := Untrusted(untrustedKubeconfig("", "token: hunter2"))
	require.NoError(t, err)
	assert.Equal(t, []string{"https://cluster.example", "hunter2"}, []string{cfg.Host, cfg.BearerToken})
}

func TestUntrustedRefusesAKubeconfigWithoutQuotingIt(t *testing.T) {
	for refusal, kubeconfig := range map[string][]byte{
		"sets exec":                  untrustedKubeconfig("", "exec: {command: absent}"),
		"sets auth-provider":         untrustedKubeconfig("", "auth-provider: {name: oidc}"),
		"sets tokenFile":             untrustedKubeconfig("", "tokenFile: absent"),
		"sets client-certificate":    untrustedKubeconfig("", "client-certificate: absent"),
		"sets client-key":            untrustedKubeconfig("", "client-key: absent"),
		"sets certificate-authority": untrustedKubeconfig("certificate-authority: absent", "token: hunter2"),
		"cannot be parsed":           untrustedKubeconfig("", "token: [hunter2"),
		"selects no cluster":         nil,
	} {
		t.Run(refusal, func(t *testing.T) {
			_, err := Untrusted(kubeconfig)
			require.ErrorContains(t, err, refusal)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}
