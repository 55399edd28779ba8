package preview

import (
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// figures is a set of the things that a preview works out.
type figures uint

const (
	figureRevision figures = 1 << iota
	// figureReplace and figureInPlace are which nodes are replaced, and which are updated in place.
	figureReplace
	figureInPlace
	figureWaves
	figureTimes
	figureApproval
	// figureRules is whether pauses, windows and budgets let nodes go.
	figureRules
	// figureRoom is what the pool can launch, and so where pods go.
	figureRoom
	// figureLaunch is how many nodes the pool keeps without pods.
	figureLaunch
	figurePrices
	// figureSettled is the consolidation and the cost at rest.
	figureSettled

	allFigures = figureSettled<<1 - 1
)

// dependency is what depends on one value of a spec.
type dependency struct {
	figures figures
	// field, if set, is the field of drift that the value decides. Its table says whether that replaces nodes.
	field v1.DriftField
}

// dependencyOf returns what depends on an unknown value. Everything does, unless a table says less.
func (s *simulation) dependencyOf(a *poolChange, u UnknownValue) dependency {
	if labels := []string{"template", "metadata", "labels"}; len(u.Path) > len(labels) && slices.Equal(u.Path[:len(labels)], labels) {
		return s.labelDependency(a, u.Path[len(labels)])
	}
	table := map[string]func() map[string]dependency{
		v1.KindNodePool: poolDependencies, v1.KindEC2NodeClass: classDependencies, v1.KindClusterSettings: settingsDependencies,
	}[u.Kind]()
	for length := len(u.Path); length > 0; length-- {
		if d, listed := table[strings.Join(u.Path[:length], ".")]; listed {
			return d
		}
	}
	return dependency{figures: allFigures}
}

// labelDependency returns what depends on one label of the pool's nodes. That follows from what reads the label.
func (s *simulation) labelDependency(a *poolChange, key string) dependency {
	names := func(r v1.Requirement) bool { return r.Key == key }
	d := dependency{field: v1.FieldLabels}
	if requirement.WellKnown(key) || slices.ContainsFunc(a.declared.Spec.Template.Spec.Requirements, names) {
		d = dependency{figureRoom, "requirements"}
	}
	if slices.ContainsFunc(s.after.Settings.Spec.Overlays, func(o v1.Overlay) bool { return slices.ContainsFunc(o.Requirements, names) }) {
		d.figures |= figureRoom | figurePrices
	}
	if drift.IsSelected(s.after, key) {
		d.figures |= figureRoom
		// The nodes that stay would be relabelled in waves.
		if !a.allReplacedDespite(nil) {
			d.figures |= figureWaves
		}
	}
	return d
}

func poolDependencies() map[string]dependency {
	table := map[string]dependency{
		// Any label may be among them, and a well-known one is a requirement.
		"template.metadata.labels":             {figureRoom, "requirements"},
		"template.metadata.annotations":        {field: v1.FieldAnnotations},
		"template.spec.requirements":           {figureRoom, "requirements"},
		"template.spec.taints":                 {figureRoom, "taints"},
		"template.spec.startupTaints":          {field: "startupTaints"},
		"template.spec.startupTimeout":         {field: "startupTimeout"},
		"template.spec.terminationGracePeriod": {figureRoom, "terminationGracePeriod"},
		"template.spec.expireAfter":            {figureSettled, "expireAfter"},
		"template.spec.expiryJitter":           {figureSettled, "expiryJitter"},
		"template.spec.maxLifetime":            {figureSettled, "maxLifetime"},
	}
	add(table, figureRoom|figureLaunch, "limits", "minNodes", "headroom")
	add(table, figureRoom, "weight", "rollout.maxSurge")
	add(table, figureSettled, "disruption.consolidationPolicy", "disruption.consolidateAfter", "disruption.minSavingPercent")
	add(table, figureRoom, "disruption.surgeSingleReplicas", "disruption.maxEvictionAttempts", "disruption.onEvictionFailure")
	add(table, figureTimes, "rollout.bakeTime", "rollout.duration", "rollout.startDelay", "rollout.gates", "disruption.minNodeAge")
	add(table, figureWaves, "rollout.firstWave", "rollout.factor", "rollout.steps", "rollout.oneZoneAtATime")
	add(table, figureWaves|figureApproval, "rollout.strategy")
	add(table, figureApproval, "rollout.maxReplacedNodes", "rollout.approvedRevision", "rollout.promotedRevision")
	add(table, figureRules, "rollout.paused")
	add(table, figureReplace, "rollout.ignore", "rollout.restartAt", "rollout.retryToken", "rollout.rejectedRevision")
	add(table, 0, "deletionProtection", "rollout.pauseAfterWave", "rollout.onFailure", "rollout.webhook",
		"disruption.scaleDownHalfLife", "disruption.protectJobs", "disruption.deregistrationDelay", "disruption.repair")
	addRestrictions(table)
	return table
}

func classDependencies() map[string]dependency {
	table := map[string]dependency{
		"amiSelectorTerms":                 {figureRoom, drift.FieldImage},
		"kubernetesVersion":                {figureRoom, drift.FieldImage},
		"minImageAge":                      {field: drift.FieldImage},
		"subnetSelectorTerms":              {figureRoom, "subnets"},
		"securityGroupSelectorTerms":       {field: "securityGroups"},
		"role":                             {field: "instanceProfile"},
		"capacityReservationSelectorTerms": {figureRoom | figurePrices, "capacityReservations"},
		"placementGroupSelector":           {figureRoom, "placementGroup"},
		"declaredFeatures":                 {figures: figureRoom | figureRevision},
	}
	// These have the same name in the spec and in drift. The first group decides which types can run, or what they hold.
	for _, name := range []string{"amiFamily", "userData", "kubelet", "blockDeviceMappings", "instanceStorePolicy", "cpuOptions", "networkInterfaces", "connectionTracking"} {
		table[name] = dependency{figureRoom, v1.DriftField(name)}
	}
	for _, name := range []string{"tags", "instanceProfile", "metadataOptions", "detailedMonitoring", "associatePublicIPAddress", "ipPrefixCount", "context"} {
		table[name] = dependency{field: v1.DriftField(name)}
	}
	return table
}

func settingsDependencies() map[string]dependency {
	table := map[string]dependency{
		"limits":                    {figures: figureRoom | figureLaunch},
		"overlays":                  {figures: figureRoom | figurePrices},
		"interruption":              {},
		"networking":                {figureRoom, "networking"},
		"cluster.endpoint":          {field: "cluster"},
		"cluster.serviceCIDR":       {field: "cluster"},
		"cluster.kubernetesVersion": {figureRoom, drift.FieldImage},

		"cluster.certificateAuthority": {field: "cluster"},
	}
	addRestrictions(table)
	return table
}

// addRestrictions adds the fields that pools and settings have in common.
func addRestrictions(table map[string]dependency) {
	add(table, figureRules|figureRoom, "disruption")
	add(table, figureRules|figureSettled, "disruption.budgets", "disruption.paused")
	add(table, figureRules, "disruption.windows", "disruption.freezes")
	add(table, figureRoom, "disruption.avoidZones")
}

func add(table map[string]dependency, dependent figures, paths ...string) {
	for _, path := range paths {
		table[path] = dependency{figures: dependent}
	}
}
