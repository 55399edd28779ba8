package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestPlanWaves(t *testing.T) {
	steps := []intstr.IntOrString{intstr.FromInt32(2), intstr.FromString("1%"), intstr.FromString("25%"), intstr.FromString("50%")}
	for name, tc := range map[string]struct {
		spec     v1.Rollout
		stops    []int
		canaries int
		want     []int32
	}{
		"defaults":               {v1.Rollout{}, []int{37}, 1, []int32{1, 2, 4, 8, 16, 32, 37}},
		"a large first wave":     {v1.Rollout{FirstWave: 5, Factor: 3}, []int{50}, 1, []int32{5, 15, 45, 50}},
		"factor 1":               {v1.Rollout{FirstWave: 2, Factor: 1}, []int{7}, 1, []int32{2, 4, 6, 7}},
		"steps that do not grow": {v1.Rollout{Steps: steps}, []int{30}, 1, []int32{2, 8, 15, 30}},
		"three images":           {v1.Rollout{}, []int{10}, 3, []int32{3, 6, 10}},
		"zones":                  {v1.Rollout{}, []int{3, 6, 9}, 1, []int32{1, 2, 3, 6, 9}},
		"fewer nodes than one":   {v1.Rollout{FirstWave: 10}, []int{3}, 1, []int32{3}},
	} {
		assert.Equal(t, tc.want, planWaves(&tc.spec, nil, tc.stops, tc.canaries), name)
	}
}
