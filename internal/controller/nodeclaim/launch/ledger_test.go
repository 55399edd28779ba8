package launch

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A replay that lost or gained a field would be another request, which EC2 refuses under the same token.
func TestEveryReleasesRecordIsReadWhole(t *testing.T) {
	paths, err := filepath.Glob("../../../../test/upgrade/testdata/*/launch.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		stored, err := os.ReadFile(path)
		require.NoError(t, err)
		var r record
		require.NoError(t, json.Unmarshal(stored, &r))
		again, err := json.Marshal(r)
		require.NoError(t, err)
		assert.JSONEq(t, string(stored), string(again), path)
	}
}
