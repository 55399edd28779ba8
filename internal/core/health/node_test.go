package health

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestNodeConditions(t *testing.T) {
	type statuses = []corev1.ConditionStatus
	whenTrue, whenFalse := statuses{corev1.ConditionTrue}, statuses{corev1.ConditionFalse}
	for kind, want := range map[corev1.NodeConditionType]struct{ broken, pressure statuses }{
		corev1.NodeReady:              {broken: statuses{corev1.ConditionFalse, corev1.ConditionUnknown}},
		"StorageReady":                {broken: whenFalse},
		"NetworkingReady":             {broken: whenFalse},
		"KernelReady":                 {broken: whenFalse},
		"ContainerRuntimeReady":       {broken: whenFalse},
		"AcceleratedHardwareReady":    {broken: whenFalse},
		corev1.NodeMemoryPressure:     {pressure: whenTrue},
		corev1.NodeDiskPressure:       {pressure: whenTrue},
		corev1.NodePIDPressure:        {pressure: whenTrue},
		corev1.NodeNetworkUnavailable: {pressure: whenTrue},
		"SomebodyElsesReady":          {},
	} {
		var broken, pressure statuses
		for _, status := range (statuses{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown}) {
			c := corev1.NodeCondition{Type: kind, Status: status}
			if Broken(c) {
				broken = append(broken, status)
			}
			if UnderPressure(c) {
				pressure = append(pressure, status)
			}
		}
		assert.Equal(t, want.broken, broken, kind)
		assert.Equal(t, want.pressure, pressure, kind)
	}
}
