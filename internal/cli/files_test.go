package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCommandsDifferInWhatTheyTakeOfAPool(t *testing.T) {
	const patch = "\n{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, patches: [{target: {kind: NodePool}, patch: '[]'}]}"
	const deleted = "\n{apiVersion: tenon.sh/v1, kind: NodePool, metadata: {name: old, deletionTimestamp: '2026-01-01T00:00:00Z'}}"
	for _, tc := range []struct {
		command, more, want string
		code                int
	}{
		{"validate", patch, "warning: this Kustomize patch", 0},
		{"convert", patch, "error: this Kustomize patch", 1},
		{"convert", deleted, "left out, because it is being deleted", 0},
	} {
		var out, errs strings.Builder
		code := Run(t.Context(), []string{"tenon", tc.command, "-f", "-"}, Streams{strings.NewReader(simulatedPool + simulatedClass + tc.more), &out, &errs})
		assert.Equal(t, tc.code, code, tc.want)
		assert.Contains(t, errs.String(), tc.want)
		assert.NotContains(t, out.String(), "name: old")
	}
}
