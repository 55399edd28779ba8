package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/volume"
)

// history turns what has gone wrong before into selectors: the pools' status.launches and status.failedMoves,
// and kube-scheduler's refusals. So plans, simulations and explanations all take it into account.
type history struct{ inputs *inputs }

// required returns the selectors that keep a pod off the nodes that have failed it, and off new ones that would.
// volumes are the selectors of its volumes.
func (h history) required(p *cluster.Pod, volumes []filter.Selector) []filter.Selector {
	selectors := h.awayFromFailedMoves(p)
	if at := h.inputs.snapshot.RefusedAt(p); !at.IsZero() {
		selectors = append(selectors, filter.Selector{Source: "kube-scheduler's refusal", Terms: []requirement.Set{
			term(upSinceField, v1.OpDoesNotExist),
			term(upSinceField, v1.OpGt, unixSeconds(at)),
		}})
	}
	// kube-scheduler may bind a pod to a node that lacks its CSI driver, where its volume is never mounted. That is no place to move one to.
	if p.Spec.NodeName != "" && len(p.VolumeClaims) > 0 {
		for _, driver := range h.inputs.volumes().DriversFor(p) {
			selectors = append(selectors, filter.Selector{Source: volume.Source, Terms: []requirement.Set{term(missingDriverField+driver, v1.OpDoesNotExist)}})
		}
	}
	for _, pool := range h.inputs.pools {
		selectors = append(selectors, h.awayFromFailedLaunches(pool, p, volumes)...)
	}
	return selectors
}

// preferred returns the selectors that steer a pod's new node towards what is likely to start.
func (h history) preferred(p *cluster.Pod) []filter.Selector {
	return append(h.awayFromFailedStarts(p), h.towardsStartedFamilies(p)...)
}

// awayFromFailedLaunches returns a selector for each reason why the pool must not launch some nodes for the pod.
func (h history) awayFromFailedLaunches(pool *offering.Pool, p *cluster.Pod, volumes []filter.Selector) []filter.Selector {
	var selectors []filter.Selector
	add := func(text string, terms []requirement.Set) {
		selectors = append(selectors, filter.Selector{Source: text, Explanation: text, Terms: terms})
	}
	status := &pool.Status.Launches
	for i := range status.Differences {
		d := &status.Differences[i]
		if !d.Confirmed {
			continue
		}
		if why := whyDifferenceRefuses(d, p, volumes); why != "" {
			// A node that is up is judged by what it has.
			isUp := term(upSinceField, v1.OpExists)
			text := fmt.Sprintf("the nodes of pool %s come up %s, or correct what causes that and run `tenon rollout retry %s`", pool.Name, why, pool.Name)
			add(text, append(nodesWithout(d), isUp))
		}
	}
	for i := range status.Wasted {
		w := &status.Wasted[i]
		if !w.Exhausted() || !h.inputs.snapshot.HasPodShape(p, w) {
			continue
		}
		text := fmt.Sprintf("pool %s has launched nodes for such pods %d times in vain: %s; correct that, and then run `tenon rollout retry %s`", pool.Name, w.Count, w.Message, pool.Name)
		if w.NextTryAt != nil {
			text += ", or wait for the next try at " + w.NextTryAt.UTC().Format(time.RFC3339)
		}
		upBefore := term(upSinceField, v1.OpLte, unixSeconds(w.FirstLaunchedAt.Time))
		add(text, []requirement.Set{otherRevision(w.Revision), upBefore})
	}
	return selectors
}

// whyDifferenceRefuses says how nodes with the difference would refuse the pod, and what the user can declare against that. It returns "" if they would not.
func whyDifferenceRefuses(d *v1.NodeDifference, p *cluster.Pod, volumes []filter.Selector) string {
	nodes := differentNodes{d}
	for _, f := range filter.New(filterSpecOf(p, slices.Concat(volumes, topologyKeySelectors(p)), nil)).Filters() {
		if !f.Passing(nodes).Empty() {
			continue
		}
		switch f := f.(type) {
		case *filter.Taints:
			return fmt.Sprintf("with the taint %s, which the pool does not declare; tolerate it, or list it in startupTaints if it passes", f.Untolerated(d.Taints).ToString())
		case *filter.Selector:
			for _, r := range slices.Concat(f.Terms...) {
				if nodes.Meeting(r).Empty() {
					return fmt.Sprintf("%s, and %s needs %s; change the pod", describeLabel(d, r.Key), f.Source, requirement.Describe(r))
				}
			}
		}
	}
	return ""
}

// differentNodes implements filter.Nodes for nodes of which only a difference is known. They pass whatever it does not speak of.
type differentNodes struct{ difference *v1.NodeDifference }

func (differentNodes) All() offering.TypeSet             { return offering.SingleIf(true) }
func (differentNodes) Declaring(string) offering.TypeSet { return offering.SingleIf(true) }
func (differentNodes) Daemons() []offering.Daemon        { return nil }
func (n differentNodes) Taints() []corev1.Taint          { return n.difference.Taints }

func (n differentNodes) Meeting(r v1.Requirement) offering.TypeSet {
	holds, known := holdsWithDifference(n.difference, r)
	return offering.SingleIf(holds || !known)
}

// holdsWithDifference judges a requirement. known is false if the difference does not speak of its label.
func holdsWithDifference(d *v1.NodeDifference, r v1.Requirement) (holds, known bool) {
	value, present := d.Labels[r.Key]
	return requirement.Satisfies(r, value, present), present || slices.Contains(d.MissingLabels, r.Key)
}

func describeLabel(d *v1.NodeDifference, key string) string {
	if value, present := d.Labels[key]; present {
		return "with the label " + key + "=" + value
	}
	return "without the label " + key
}

// topologyKeySelectors ask for the labels without which a node meets none of the pod's required spread and affinity constraints.
func topologyKeySelectors(p *cluster.Pod) []filter.Selector {
	var selectors []filter.Selector
	for _, t := range p.TopologyTerms {
		if !t.Preferred && t.Kind != cluster.AntiAffinity {
			selectors = append(selectors, filter.Selector{Source: "its topology rule", Terms: []requirement.Set{term(t.TopologyKey, v1.OpExists)}})
		}
	}
	return selectors
}

func otherRevision(revision string) requirement.Set {
	return term(offering.RevisionField, v1.OpNotIn, revision)
}

// anyExistingNode holds of every node of the snapshot, starting ones included.
func anyExistingNode() requirement.Set {
	return term(offering.NodeNameField, v1.OpNotIn, offering.Unnamed)
}

func unixSeconds(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

// nodesWith returns the term that holds of the nodes that have the difference: those of its revision that share its unusual labels.
// A difference of ordinary nodes is taken to hold of all, or pods would be sent to accelerators, spot or arm64 to get away from it.
func nodesWith(d *v1.NodeDifference) requirement.Set {
	set := term(offering.RevisionField, v1.OpIn, d.Revision)
	for _, key := range slices.Sorted(maps.Keys(d.NodeLabels)) {
		if value := d.NodeLabels[key]; value != "" && value != v1.CapacityOnDemand && value != "amd64" {
			set = append(set, term(key, v1.OpIn, value)...)
		}
	}
	return set
}

// nodesWithout returns the terms that hold of all other nodes than nodesWith.
func nodesWithout(d *v1.NodeDifference) []requirement.Set {
	var terms []requirement.Set
	for _, r := range nodesWith(d) {
		terms = append(terms, term(r.Key, v1.OpNotIn, r.Values...))
	}
	return terms
}

// earlierLaunches is the source of the preferred selectors.
const earlierLaunches = "earlier launches"

// awayFromFailedStarts keeps a pod off new nodes of the families, and in the zones, that have failed to start.
func (h history) awayFromFailedStarts(p *cluster.Pod) []filter.Selector {
	// The values to avoid, by label key and then by revision.
	var avoided map[string]map[string][]string
	for _, pool := range h.inputs.pools {
		for _, a := range pool.Status.Launches.Avoided {
			if !h.inputs.now.Before(a.Until.Time) {
				continue
			}
			if a.PodShape != "" && a.PodShape != h.inputs.snapshot.PodShapeOf(p) {
				continue
			}
			if avoided == nil {
				avoided = map[string]map[string][]string{}
			}
			if avoided[a.Key] == nil {
				avoided[a.Key] = map[string][]string{}
			}
			avoided[a.Key][a.Revision] = append(avoided[a.Key][a.Revision], a.Value)
		}
	}
	if avoided == nil {
		return nil
	}
	var selectors []filter.Selector
	for _, key := range slices.Sorted(maps.Keys(avoided)) {
		revisions := slices.Sorted(maps.Keys(avoided[key]))
		terms := []requirement.Set{anyExistingNode(), term(offering.RevisionField, v1.OpNotIn, revisions...)}
		for _, revision := range revisions {
			terms = append(terms, slices.Concat(term(offering.RevisionField, v1.OpIn, revision), term(key, v1.OpNotIn, avoided[key][revision]...)))
		}
		selectors = append(selectors, filter.Selector{Source: earlierLaunches, Terms: terms})
	}
	return selectors
}

// towardsStartedFamilies sends the try that follows a failed start to a family that is known to start.
func (h history) towardsStartedFamilies(p *cluster.Pod) []filter.Selector {
	var selectors []filter.Selector
	for _, pool := range h.inputs.pools {
		for i := range pool.Status.Launches.Wasted {
			if w := &pool.Status.Launches.Wasted[i]; w.OnTrial() && len(w.StartedFamilies) > 0 && h.inputs.snapshot.HasPodShape(p, w) {
				started := term(v1.LabelInstanceFamily, v1.OpIn, w.StartedFamilies...)
				selectors = append(selectors, filter.Selector{Source: earlierLaunches, Terms: []requirement.Set{anyExistingNode(), otherRevision(w.Revision), started}})
			}
		}
	}
	return selectors
}

// undeclaredTaints returns those that the pool's nodes are known to come up with.
func undeclaredTaints(p *offering.Pool) []corev1.Taint {
	var taints []corev1.Taint
	for _, d := range p.Status.Launches.Differences {
		if d.Confirmed {
			taints = append(taints, d.Taints...)
		}
	}
	return taints
}

// mayBeWastedLaunch reports whether the node may come from a wasted launch, and no pod has run there since.
// What keeps one workload off it may keep others off too.
func mayBeWastedLaunch(p *offering.Pool, n *cluster.Node) bool {
	return slices.ContainsFunc(p.Status.Launches.Wasted, func(w v1.WastedLaunch) bool {
		launchedSince := !n.Created().Before(w.FirstLaunchedAt.Time) && n.Claim.Spec.Revision == w.Revision
		return w.LandedAt == nil && launchedSince && len(n.Claim.Spec.Replaces) == 0 && len(n.MovablePods()) == 0
	})
}

// limitTrialLaunches takes nodes out of the plan, so that pods for which a launch was wasted get only one new node
// of that revision at a time. The pods of the other nodes become pending.
func (h history) limitTrialLaunches(plan *Plan) {
	for _, pool := range h.inputs.pools {
		for i := range pool.Status.Launches.Wasted {
			if w := &pool.Status.Launches.Wasted[i]; w.OnTrial() {
				h.limitTrialLaunch(plan, pool, w)
			}
		}
	}
}

func (h history) limitTrialLaunch(plan *Plan, pool *offering.Pool, w *v1.WastedLaunch) {
	// A taint or a label that is yet to be confirmed would keep other shapes off too.
	concerned := func(p *cluster.Pod) bool {
		return h.inputs.snapshot.HasPodShape(p, w) || slices.ContainsFunc(pool.Status.Launches.Differences, func(d v1.NodeDifference) bool {
			return d.Revision == w.Revision && whyDifferenceRefuses(&d, p, nil) != ""
		})
	}
	trialUnderWay := slices.ContainsFunc(plan.Placed, func(p Placement) bool {
		claim := p.Node.Claim
		return claim != nil && claim.Spec.Revision == w.Revision && !claim.CreationTimestamp.Before(&w.FirstLaunchedAt) && concerned(p.Pod)
	})
	reason := fmt.Sprintf("pool %s tries one node for such pods before it launches more, because %s", pool.Name, w.Message)
	kept := plan.Nodes[:0]
	for _, n := range plan.Nodes {
		isTrial := n.Spec.Revision == w.Revision && slices.ContainsFunc(n.Pods, concerned)
		if isTrial && trialUnderWay {
			for _, p := range n.Pods {
				plan.Pending = append(plan.Pending, Pending{Pod: p, Reason: reason, Temporary: true})
			}
			continue
		}
		kept = append(kept, n)
		trialUnderWay = trialUnderWay || isTrial
	}
	plan.Nodes = kept
	sortPending(plan.Pending)
}
