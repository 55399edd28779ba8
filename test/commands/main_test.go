// Package commands_test runs the tenon commands that read manifests.
package commands_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// writeManifest saves objects in one file, and returns its path.
func writeManifest(h *harness.Test, objects ...client.Object) string {
	var documents []string
	for _, object := range objects {
		kind, err := h.Client.GroupVersionKindFor(object)
		require.NoError(h.T, err)
		object.GetObjectKind().SetGroupVersionKind(kind)
		encoded, err := yaml.Marshal(object)
		require.NoError(h.T, err)
		documents = append(documents, string(encoded))
	}
	return writeFile(h, "nodes.yaml", strings.Join(documents, "---\n"))
}

func writeFile(h *harness.Test, name, text string) string {
	path := filepath.Join(h.T.TempDir(), name)
	require.NoError(h.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func must(h *harness.Test, result harness.Result) harness.Result {
	h.T.Helper()
	require.Zero(h.T, result.Code, "%s%s", result.Stdout, result.Stderr)
	return result
}
