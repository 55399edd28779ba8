package disruption

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// NoQueueWarning is what to say of a pool that uses spot in a cluster without an interruption queue.
const NoQueueWarning = "the pool uses spot and the cluster has no interruption queue, so EC2 ends such nodes without a drain; " +
	"set spec.interruption.queue in the ClusterSettings"

// StatusWarnings returns all that a stored pool's status warns of.
func StatusWarnings(s *cluster.Snapshot, pool *v1.NodePool) []string {
	warnings := slices.Concat(Warnings(&pool.Spec), ignoredLifetimes(&pool.Spec.Template.Spec), ignoredLimits(pool.Spec.Limits))
	if UsesSpot(s, pool) {
		warnings = append(warnings, queueWarnings(s.Settings)...)
	}
	return warnings
}

// SettingsStatusWarnings is StatusWarnings for the stored settings.
func SettingsStatusWarnings(spec *v1.ClusterSettingsSpec) []string {
	return append(SettingsWarnings(spec), ignoredLimits(spec.Limits)...)
}

// UsesSpot reports whether the pool names spot, or has a node that is or may become a spot node, as when a pod names it.
func UsesSpot(s *cluster.Snapshot, pool *v1.NodePool) bool {
	return NamesSpot(pool) || slices.ContainsFunc(s.NodesOf(pool.Name), func(n *cluster.Node) bool {
		if instance := n.Claim.Status.Instance; instance != nil {
			return instance.CapacityType == v1.CapacitySpot
		}
		return slices.Contains(n.Claim.Spec.CapacityTypes, v1.CapacitySpot)
	})
}

// NamesSpot reports whether the pool's own declaration asks for spot.
func NamesSpot(pool *v1.NodePool) bool {
	template := &pool.Spec.Template
	return template.Metadata.Labels[v1.LabelCapacityType] == v1.CapacitySpot ||
		slices.ContainsFunc(template.Spec.Requirements, func(r v1.Requirement) bool {
			return r.Key == v1.LabelCapacityType && r.Operator == v1.OpIn && slices.Contains(r.Values, v1.CapacitySpot)
		})
}

func queueWarnings(settings *v1.ClusterSettings) []string {
	if settings.Spec.Interruption == nil {
		return []string{NoQueueWarning}
	}
	if readable := meta.FindStatusCondition(settings.Status.Conditions, v1.ConditionQueueReadable); readable != nil && readable.Status == metav1.ConditionFalse {
		return []string{"the pool uses spot and the interruption queue cannot be read, so EC2 ends such nodes without a drain; " +
			"see the condition " + v1.ConditionQueueReadable + " of the ClusterSettings"}
	}
	return nil
}

// ignoredLifetimes names the values under a minute, which only a pool from before that rule can hold.
func ignoredLifetimes(spec *v1.NodeTemplateSpec) []string {
	var warnings []string
	check := func(field string, value v1.Duration) {
		if value.Or(v1.MinLifetime) < v1.MinLifetime {
			warnings = append(warnings, fmt.Sprintf("spec.template.spec.%s: %s is ignored, since it would replace nodes without end; use 1m or more", field, value))
		}
	}
	check("expireAfter", v1.Duration(spec.ExpireAfter))
	check("maxLifetime", spec.MaxLifetime)
	check("startupTimeout", spec.StartupTimeout)
	return warnings
}

// ignoredLimits names the limits that are neither a standard resource nor an extended one, which has a domain.
// Only an object from before that rule can hold them.
func ignoredLimits(limits corev1.ResourceList) []string {
	standard := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage, v1.ResourceNodes}
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		extended := strings.Contains(string(name), "/") || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
		if !extended && !slices.Contains(standard, name) {
			warnings = append(warnings, fmt.Sprintf("spec.limits: no node has a resource named %s, so it limits nothing; "+
				"use a name such as cpu, memory, nodes or nvidia.com/gpu", name))
		}
	}
	return warnings
}
