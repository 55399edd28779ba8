package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestWaveBar(t *testing.T) {
	for want, progress := range map[string]v1.RolloutProgress{
		"[#|#|#>|....]": {Waves: []int32{1, 2, 4, 8}, Done: 3, ReleasedNodes: []string{"a"}},
		"[.]":           {Waves: []int32{0}},
		"[#|##########....................|.........]": {Waves: []int32{10, 760, 1000}, Done: 260},
	} {
		assert.Equal(t, want, waveBar(&v1.RolloutStatus{RolloutProgress: progress}))
	}
}
