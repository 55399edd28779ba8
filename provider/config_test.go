package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/frontend/connect"
)

func TestTheEnvironmentChoosesTheClusterOnlyIfTheBlockDoesNot(t *testing.T) {
	block := serve(t).schemas.Provider
	shell := map[string]string{"KUBE_CONFIG_PATH": "shell", "KUBE_CTX": "dev", "KUBECONFIG": "never"}
	for name, tc := range map[string]struct {
		config  string
		env     map[string]string
		want    connect.Kube
		problem string
	}{
		"an empty block":              {config: `{}`, env: shell, want: connect.Kube{ConfigPaths: []string{"shell"}, Context: "dev"}},
		"KUBECONFIG alone":            {config: `{}`, env: map[string]string{"KUBECONFIG": "never"}},
		"an EKS name":                 {config: `{"cluster_name": "prod"}`, env: shell},
		"a host":                      {config: `{"host": "h"}`, env: shell, want: connect.Kube{Host: "h"}},
		"a host and a token variable": {config: `{"host": "h"}`, env: map[string]string{"KUBE_TOKEN": "t", "KUBE_INSECURE": "true"}, want: connect.Kube{Host: "h", Token: "t", Insecure: true}},
		"a context":                   {config: `{"cluster_name": "prod", "config_context": "prod"}`, env: shell, want: connect.Kube{ConfigPaths: []string{"shell"}, Context: "prod"}},
		"a context with no file":      {config: `{"config_context": "prod"}`, problem: "No kubeconfig"},
		"an empty name":               {config: `{"cluster_name": ""}`, env: shell, problem: "Empty cluster_name"},
		"exec": {config: `{"host": "h", "exec": [{"api_version": "v", "command": "c", "args": ["a"], "env": {"K": "V"}}]}`,
			want: connect.Kube{Host: "h", Exec: &connect.Exec{APIVersion: "v", Command: "c", Args: []string{"a"}, Env: map[string]string{"K": "V"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			var diags diag.Diagnostics
			got := readConfig(value(t, block, tc.config), func(name string) string { return tc.env[name] }, &diags).kube
			if tc.problem != "" {
				require.Len(t, diags, 1)
				assert.Equal(t, tc.problem, diags[0].Summary())
				return
			}
			assert.Empty(t, diags)
			if len(got.ConfigPaths) == 0 {
				got.ConfigPaths = nil
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestASessionWithNoClusterOrAnUnknownOneDoesNotConnect(t *testing.T) {
	block := serve(t).schemas.Provider
	_, err := newSession(readConfig(value(t, block, `{}`), func(string) string { return "" }, &diag.Diagnostics{})).connect(t.Context())
	assert.ErrorContains(t, err, "the provider names no cluster")

	_, err = newSession(readConfig(value(t, block, `{"host": "?"}`), func(string) string { return "shell" }, &diag.Diagnostics{})).connect(t.Context())
	assert.ErrorIs(t, err, errUnknownConfig)
}
