package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestWhyNoTypes(t *testing.T) {
	in := func(key string, values ...string) v1.Requirement { return clustertest.Require(key, v1.OpIn, values...) }
	const instanceType = "node.kubernetes.io/instance-type"
	twoTypes := in(instanceType, "S", "XXL")
	twoTypes.MinValues = new(int32(2))
	for want, requirements := range map[string][]v1.Requirement{
		"^$":                                 {in(instanceType, "S"), in("team", "a")},
		"none of the 3 instance types.*spot": {in(v1.LabelCapacityType, "spot")},
		"together with the other":            {in(instanceType, "S"), in(v1.LabelInstanceCPU, "8")},
		"no value meets.*team":               {in("team", "a"), in("team", "b")},
		"is 2, and the requirements leave 1": {twoTypes},
	} {
		assert.Regexp(t, want, WhyNoTypes(&v1.NodeTemplate{Spec: v1.NodeTemplateSpec{Requirements: requirements}}, clustertest.SML()))
	}
}
