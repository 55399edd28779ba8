package repair

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/health"
)

const (
	// defaultToleration outlasts a reboot or a passing network fault.
	defaultToleration = 30 * time.Minute
	// acceleratorToleration is shorter because a broken accelerator seldom recovers, and is dear to keep.
	acceleratorToleration = 10 * time.Minute
)

// Fault is an unhealthy condition of a node.
type Fault struct {
	// Condition says what is wrong, and Message adds for how long that was tolerated.
	Condition, Message string
	// RepairAt is when it has been tolerated for long enough.
	RepairAt time.Time
}

// mostUrgentFault returns the fault that calls for repair soonest, or nil.
func mostUrgentFault(node *corev1.Node, settings *v1.Repair) *Fault {
	var worst *Fault
	for _, c := range node.Status.Conditions {
		tolerated, unhealthy := toleration(c, settings)
		if !unhealthy || c.LastTransitionTime.IsZero() {
			continue
		}
		if at := c.LastTransitionTime.Add(tolerated); worst == nil || at.Before(worst.RepairAt) {
			worst = &Fault{
				Condition: fmt.Sprintf("condition %s is %s", c.Type, c.Status),
				Message:   fmt.Sprintf("condition %s has been %s for over %s", c.Type, c.Status, tolerated),
				RepairAt:  at,
			}
		}
	}
	return worst
}

// toleration returns how long a condition may last. It reports false for one that never calls for repair.
func toleration(c corev1.NodeCondition, settings *v1.Repair) (_ time.Duration, unhealthy bool) {
	if settings == nil {
		return builtinToleration(c)
	}
	for _, own := range settings.Conditions {
		if own.Type == c.Type && own.Status == c.Status {
			return own.Toleration.Value()
		}
	}
	tolerated, unhealthy := builtinToleration(c)
	if unhealthy && settings.Toleration != "" {
		return settings.Toleration.Value()
	}
	return tolerated, unhealthy
}

// builtinToleration knows the kubelet's Ready and the conditions of the EKS node monitoring agent.
func builtinToleration(c corev1.NodeCondition) (_ time.Duration, unhealthy bool) {
	if c.Type == health.AcceleratedHardwareReady {
		return acceleratorToleration, health.Broken(c)
	}
	return defaultToleration, health.Broken(c)
}
