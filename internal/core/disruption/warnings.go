package disruption

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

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

// UsesSpot reports whether the pool names spot, or has a node that is or may become a spot node because a pod asked for one.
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
	if meta.IsStatusConditionFalse(settings.Status.Conditions, v1.ConditionQueueReadable) {
		return []string{"the pool uses spot and the interruption queue cannot be read, so EC2 ends such nodes without a drain; " +
			"see the condition " + v1.ConditionQueueReadable + " of the ClusterSettings"}
	}
	return nil
}

// ignoredLifetimes warns of values under a minute. Validation refuses them, but an earlier release may have stored them.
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

// ignoredLimits warns of limits that are neither a standard resource nor an extended one, which has a domain.
// Validation refuses them, but an earlier release may have stored them.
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

// Warnings returns what is valid in a pool but unlikely to be meant, each as "field path: text".
func Warnings(spec *v1.NodePoolSpec) []string {
	warnings := scheduleGapWarnings(spec.Disruption.Budgets, spec.Disruption.Windows, "the default of "+defaultBudget+" applies")
	life := spec.Template.Spec
	expiry, expires := life.ExpireAfter.Value()
	if limit := life.MaxLifetime.Or(0); limit > 0 && expires && limit <= expiry-life.ExpiryJitter.Or(0) {
		warnings = append(warnings, "spec.template.spec.maxLifetime: it comes before expireAfter, so every node "+
			"is drained without regard to budgets and windows; set expireAfter lower")
	}
	if expires && life.ExpiryJitter.Or(0) > expiry/2 {
		warnings = append(warnings, "spec.template.spec.expiryJitter: only up to half of expireAfter is used; lower it")
	}
	return warnings
}

// SettingsWarnings is Warnings for the cluster-wide rules.
func SettingsWarnings(spec *v1.ClusterSettingsSpec) []string {
	return scheduleGapWarnings(spec.Disruption.Budgets, spec.Disruption.Windows, "only the pools' own budgets apply")
}

// scheduleGapWarnings warns of budgets that read like "only on Mondays", but let nodes leave on other days too.
func scheduleGapWarnings(budgets []v1.Budget, windows []v1.Window, otherwise string) []string {
	var warnings []string
	for i, b := range budgets {
		if b.Schedule == "" {
			continue
		}
		var exposed []string
		for _, reason := range voluntaryReasons() {
			windowed := slices.ContainsFunc(windows, func(w v1.Window) bool { return covers(w.Reasons, reason) })
			if reason == reason.Budgeted() && covers(b.Reasons, reason) && !windowed && hasGap(budgets, reason) {
				exposed = append(exposed, string(reason))
			}
		}
		if len(exposed) > 0 {
			warnings = append(warnings, fmt.Sprintf("spec.disruption.budgets[%d].schedule: at other times this list sets no limit, "+
				"so %s to %s; add a budget without a schedule, or use spec.disruption.windows "+
				"to allow disruption only at these times", i, otherwise, strings.Join(exposed, ", ")))
		}
	}
	return warnings
}

// hasGap reports whether, in a sample year, there is a moment when no budget covers the reason.
func hasGap(budgets []v1.Budget, reason v1.DisruptionReason) bool {
	var spans []recurrence
	for _, b := range budgets {
		if !covers(b.Reasons, reason) {
			continue
		}
		if b.Schedule == "" {
			return false
		}
		var errs fieldErrors
		span := errs.parseRecurrence(nil, b.Schedule, b.Duration, b.TimeZone)
		if len(errs) == 0 {
			spans = append(spans, span)
		}
	}
	t := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	end := t.AddDate(1, 0, 0)
	for step := 0; step < maxCalendarSteps && t.Before(end); step++ {
		open, until := anyActive(spans, t)
		if !open {
			return true
		}
		t = until
	}
	return false
}
