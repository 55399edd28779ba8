package terraform

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/core/preview"
)

func TestADestroyedPoolCannotCountOnPoolsThatWaitForItsClass(t *testing.T) {
	pools, classes := kindOf(t, PoolResource), kindOf(t, ClassResource)
	// The old pool's pods have somewhere to go only if the change has a pool.
	compute := func(change preview.Change) preview.Result {
		old := preview.Pool{Name: "old"}
		if len(change.Pools) == 0 {
			old.Hangs = []string{"a budget"}
		}
		return preview.Result{Pools: []preview.Pool{old}}
	}
	hangsWith := func(more ...Edit) []string {
		edits := []Edit{{Kind: pools, Before: attributes(t, pool("old"))}, {Kind: pools, After: attributes(t, pool("new"))}}
		result, err := Preview(append(edits, more...), compute)
		require.NoError(t, err)
		return result.Pool("old").Hangs
	}
	editOf := func(class string) Edit {
		return Edit{Kind: classes, Before: map[string]any{"name": class}, After: map[string]any{"name": class, "role": "b"}}
	}
	assert.Empty(t, hangsWith())
	assert.Empty(t, hangsWith(editOf("other")))
	hangs := hangsWith(editOf("c"))
	require.Len(t, hangs, 1)
	assert.Contains(t, hangs[0], "so destroy it in a later apply: a budget")
}
