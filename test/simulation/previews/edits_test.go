package previews_test

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// edit makes one change of a kind that the seed picks.
func (s *scenario) edit(a *apply) {
	// One apply cannot both edit and delete a pool.
	pools := slices.DeleteFunc(slices.Clone(s.pools), a.removes)
	switch kind := s.Rand.IntN(100); {
	case kind < 20:
		s.editClass(a, pick(s, s.classes...))
	case kind < 32:
		s.editSettings(a)
	case kind < 40 || len(pools) == 0:
		s.createPool(a)
	case kind < 52:
		s.removePool(a, pick(s, pools...))
	default:
		name := pick(s, pools...)
		a.editPool(name, func(pool *v1.NodePool) { pick(s, s.editTemplate, s.editTemplate, s.editPolicy)(pool) })
	}
}

func (s *scenario) editClass(a *apply, name string) {
	a.editClass(name, func(class *v1.EC2NodeClass) {
		switch s.Rand.IntN(6) {
		case 0, 1, 2:
			sim.SetImage(class, s.NewRelease())
			s.tell("EDIT class %s: a new image", name)
		case 3:
			class.Spec.Tags = map[string]string{"team": "a"}
			s.tell("EDIT class %s: a tag", name)
		case 4:
			class.Spec.Kubelet = &v1.KubeletConfiguration{MaxPods: new(pick[int32](s, 4, 8, 20))}
			s.tell("EDIT class %s: maxPods %d", name, *class.Spec.Kubelet.MaxPods)
		case 5:
			class.Spec.UserData = "#!/bin/sh\necho hello"
			s.tell("EDIT class %s: user data", name)
		}
	})
}

func (s *scenario) editSettings(a *apply) {
	a.editSettings(func(spec *v1.ClusterSettingsSpec) {
		switch s.Rand.IntN(7) {
		case 0, 1, 2, 3:
			types := v1.Requirement{Key: corev1.LabelInstanceTypeStable, Operator: v1.OpIn, Values: s.someTypes()}
			spec.Overlays = []v1.Overlay{{Name: "discount", Requirements: []v1.Requirement{types}, PriceAdjustment: pick(s, "-50%", "-25%", "+100%")}}
			s.tell("EDIT settings: %v cost %s", types.Values, spec.Overlays[0].PriceAdjustment)
		case 4:
			spec.Networking.PrefixDelegation = true
			s.tell("EDIT settings: prefix delegation")
		case 5:
			spec.Limits = nodeLimit(max(1, len(s.Claims(""))+pick(s, -2, 0, 3)))
			s.tell("EDIT settings: a limit of %s nodes", new(spec.Limits[v1.ResourceNodes]))
		case 6:
			spec.Disruption.Budgets = s.someBudgets()
			s.tell("EDIT settings: budgets %v", spec.Disruption.Budgets)
		}
	})
}

func (s *scenario) createPool(a *apply) {
	name := "new" + string(rune('a'+len(a.pools)))
	classes := len(s.classes)
	s.tell("EDIT a new pool:")
	a.createPool(s.newPool(name))
	a.classes = append(a.classes, s.classes[classes:]...)
}

func (s *scenario) removePool(a *apply, name string) {
	if slices.Contains(a.pools, name) {
		return
	}
	switch s.Rand.IntN(4) {
	case 0:
		a.renamePool(name, name+"2")
		s.tell("EDIT pool %s: renamed", name)
	case 1:
		a.recreatePool(name)
		s.tell("EDIT pool %s: deleted and created again", name)
	default:
		a.deletePool(name)
		s.tell("EDIT pool %s: deleted", name)
	}
}

func (s *scenario) editTemplate(pool *v1.NodePool) {
	template := &pool.Spec.Template
	require := func(key string, values []string) {
		sim.Require(pool, key, values...)
		s.tell("EDIT pool %s: %s in %v", pool.Name, key, values)
	}
	switch s.Rand.IntN(12) {
	case 0, 1:
		require(corev1.LabelInstanceTypeStable, s.someTypes())
	case 2, 3:
		at := slices.IndexFunc(template.Spec.Requirements, func(r v1.Requirement) bool { return r.Key == corev1.LabelInstanceTypeStable })
		wider := append(s.someTypes(), template.Spec.Requirements[at].Values...)
		require(corev1.LabelInstanceTypeStable, slices.Compact(slices.Sorted(slices.Values(wider))))
	case 4, 5:
		require(v1.LabelCapacityType, []string{v1.CapacitySpot, v1.CapacityOnDemand})
	case 6:
		require(v1.LabelCapacityType, s.someCapacityTypes())
	case 7:
		require(corev1.LabelTopologyZone, s.someZones())
	case 8:
		require(corev1.LabelArchStable, []string{pick(s, "amd64", "arm64")})
	case 9:
		key := pick(s, teamLabel, "example.com/tier")
		template.Metadata.Labels[key] = "other"
		s.tell("EDIT pool %s: label %s", pool.Name, key)
	case 10:
		template.Spec.Taints = pick(s, nil,
			[]v1.Taint{{Key: dedicatedTaint, Effect: corev1.TaintEffectNoSchedule}},
			[]v1.Taint{{Key: "example.com/soft", Effect: corev1.TaintEffectPreferNoSchedule}})
		s.tell("EDIT pool %s: taints %v", pool.Name, template.Spec.Taints)
	case 11:
		pool.Spec.Rollout.RestartAt = time.Now().Add(-time.Second).UTC().Format(time.RFC3339)
		s.tell("EDIT pool %s: a restart", pool.Name)
	}
}

func (s *scenario) editPolicy(pool *v1.NodePool) {
	spec := &pool.Spec
	switch s.Rand.IntN(8) {
	case 0, 1:
		spec.MinNodes = pick[int32](s, 0, 0, 2, 5)
		spec.Limits = nil
		s.tell("EDIT pool %s: minNodes %d, no limits", pool.Name, spec.MinNodes)
	case 2:
		limit := max(1, int(spec.MinNodes), len(s.Claims(pool.Name))+pick(s, -2, 0, 3))
		spec.Limits = nodeLimit(limit)
		s.tell("EDIT pool %s: a limit of %d nodes", pool.Name, limit)
	case 3, 4:
		spec.Disruption.ConsolidationPolicy = pick(s, v1.ConsolidateWhenEmptyOrUnderutilized, v1.ConsolidateWhenEmpty, v1.ConsolidateBalanced)
		s.tell("EDIT pool %s: policy %s", pool.Name, spec.Disruption.ConsolidationPolicy)
	case 5:
		spec.Disruption.Budgets = pick(s, s.someBudgets(), []v1.Budget{{Nodes: "0"}})
		s.tell("EDIT pool %s: budgets %v", pool.Name, spec.Disruption.Budgets)
	case 6:
		spec.Weight = pick[int32](s, 1, 50)
		s.tell("EDIT pool %s: weight %d", pool.Name, spec.Weight)
	case 7:
		spec.Headroom = &v1.Headroom{Percent: pick[int32](s, 20, 50)}
		s.tell("EDIT pool %s: headroom of %d%%", pool.Name, spec.Headroom.Percent)
	}
}
