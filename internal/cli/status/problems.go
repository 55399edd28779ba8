package status

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/repair"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// addClusterProblems adds those that belong to no pool that exists.
func (f *Fleet) addClusterProblems(v *explain.View, unschedulable sets.Set[string]) {
	add := func(template string, args ...any) {
		f.Problems = append(f.Problems, Finding{Message: fmt.Sprintf(template, args...)})
	}
	for _, caveat := range v.Caveats() {
		add("%s", caveat)
	}
	// A pod that no scheduler has tried, such as one with a scheduling gate, is meant to wait.
	var stuck, unknown int
	for _, g := range f.Pending {
		if g.State == explain.PodUnschedulable {
			stuck += len(sliceutil.Filter(g.Pods, unschedulable.Has))
		}
		if g.State == explain.PodUnknown {
			unknown += g.Count
		}
	}
	if unknown > 0 {
		add("No node is coming for %s, as far as the NodeClaims show; the cause cannot be read from here.", format.Count(unknown, "pending pod"))
	}
	if stuck > 0 {
		add("No node is coming for %s; the causes are below.", format.Count(stuck, "pending pod"))
	}
	s := v.Snapshot
	for _, c := range s.Settings.Status.Conditions {
		if c.Status == metav1.ConditionFalse {
			add("ClusterSettings: %s is false: %s", c.Type, c.Message)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Classes)) {
		for _, c := range s.Classes[name].Status.Conditions {
			// A class stays Ready on its last good answer from AWS, so its pools do not tell of this.
			if c.Type == v1.ConditionResolved && c.Status == metav1.ConditionFalse {
				add("EC2NodeClass %s cannot be resolved: %s", name, c.Message)
			}
		}
	}
	var unclaimed []*cluster.Node
	withoutPool := map[string][]*cluster.Node{}
	for _, n := range s.Nodes {
		switch {
		case n.AwaitsAdoption():
			unclaimed = append(unclaimed, n)
		case n.Claim != nil && s.Pool(n.Pool()) == nil:
			withoutPool[n.Pool()] = append(withoutPool[n.Pool()], n)
			f.CostPerHour += n.Price()
		}
	}
	if len(unclaimed) > 0 {
		add("The NodeClaim of %s is lost, and its pool launches nothing until the node is adopted again.", example(unclaimed))
	}
	for _, pool := range slices.Sorted(maps.Keys(withoutPool)) {
		add("Pool %[1]s is gone and has left %[2]s; apply it again, give its pods room elsewhere, or see 'tenon force-delete %[1]s'.", pool, example(withoutPool[pool]))
	}
}

// unhealthyNodes returns, by pool, a line for each way in which nodes are unhealthy.
func unhealthyNodes(v *explain.View) map[string][]string {
	type kind struct{ pool, condition, whyHalted string }
	var kinds []kind
	nodes := map[kind][]*cluster.Node{}
	repairAt := map[kind]time.Time{}
	for _, u := range repair.FindUnhealthy(v.Snapshot) {
		k := kind{u.Node.Pool(), u.Fault.Condition, u.WhyHalted}
		if nodes[k] == nil {
			kinds = append(kinds, k)
			repairAt[k] = u.Fault.RepairAt
		}
		nodes[k] = append(nodes[k], u.Node)
	}
	lines := map[string][]string{}
	for _, k := range kinds {
		outcome := "it is replaced at " + formatTime(repairAt[k]) + " unless it recovers"
		if k.whyHalted != "" {
			outcome = "it is not repaired, because " + k.whyHalted
		}
		lines[k.pool] = append(lines[k.pool], fmt.Sprintf("%s is unhealthy: %s; %s", example(nodes[k]), k.condition, outcome))
	}
	return lines
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
