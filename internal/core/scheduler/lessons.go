package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// This file turns the pools' status.launches, and kube-scheduler's refusals, into clauses.

// Like revisionField, these are treated as labels. A node that is new or starting has neither.
const (
	// upSinceField holds when a node began to take pods, in Unix seconds.
	upSinceField = "(up since)"
	// missingDriverField, followed by the name of a CSI driver, is on a node where that does not run.
	missingDriverField = "(missing driver)"
)

// lessonClauses keep a pod off the nodes that have refused it, and off new ones that would.
// volumes are the clauses of its volumes.
func (s *Scheduler) lessonClauses(p *cluster.Pod, volumes []clause) []clause {
	var clauses []clause
	if at := s.snapshot.RefusedAt(p); !at.IsZero() {
		clauses = append(clauses, clause{source: "kube-scheduler's refusal", terms: []requirement.Set{
			{{Key: upSinceField, Operator: v1.OpDoesNotExist}},
			{{Key: upSinceField, Operator: v1.OpGt, Values: []string{strconv.FormatInt(at.Unix(), 10)}}},
		}})
	}
	// kube-scheduler may bind a pod to such a node, where its volume would never be mounted. That is no place to move one to.
	if p.Spec.NodeName != "" && len(p.VolumeClaims) > 0 {
		for _, driver := range s.storage().driversFor(p) {
			clauses = append(clauses, clause{source: volumeSource, terms: []requirement.Set{{{Key: missingDriverField + driver, Operator: v1.OpDoesNotExist}}}})
		}
	}
	for _, pool := range s.pools {
		clauses = append(clauses, s.barsOf(pool, p, volumes)...)
	}
	return clauses
}

// barsOf returns a clause for each reason why the pool must not launch some nodes for the pod.
func (s *Scheduler) barsOf(pool *pool, p *cluster.Pod, volumes []clause) []clause {
	var clauses []clause
	status := &pool.Status.Launches
	retry := fmt.Sprintf("run `tenon rollout retry %s`", pool.Name)
	for i := range status.Differences {
		d := &status.Differences[i]
		if !d.Confirmed {
			continue
		}
		if why := refusalBy(d, p, volumes); why != "" {
			// A node that is up is judged by what it has.
			isUp := requirement.Set{{Key: upSinceField, Operator: v1.OpExists}}
			text := fmt.Sprintf("the nodes of pool %s come up %s, or correct what causes that and %s", pool.Name, why, retry)
			clauses = append(clauses, clause{source: text, unmet: text, terms: append(otherThanOf(d.Revision, d.NodeLabels), isUp)})
		}
	}
	for i := range status.Wasted {
		if w := &status.Wasted[i]; w.Exhausted() && s.snapshot.HasShape(p, w) {
			text := fmt.Sprintf("pool %s has launched nodes for such pods %d times in vain: %s; correct that, and then %s", pool.Name, w.Count, w.Message, retry)
			if w.NextTryAt != nil {
				text += ", or wait for the next try at " + w.NextTryAt.UTC().Format(time.RFC3339)
			}
			older := requirement.Set{{Key: upSinceField, Operator: v1.OpLte, Values: []string{strconv.FormatInt(w.FirstLaunchedAt.Unix(), 10)}}}
			clauses = append(clauses, clause{source: text, unmet: text, terms: append(otherThanOf(w.Revision, nil), older)})
		}
	}
	return clauses
}

// refusalBy says how nodes with the difference would refuse the pod, and what the user can declare against that. It returns "" if they would not.
func refusalBy(d *v1.NodeDifference, p *cluster.Pod, volumes []clause) string {
	if taint := (&placement{tolerations: p.Spec.Tolerations}).untolerated(d.Taints); taint != nil {
		return fmt.Sprintf("with the taint %s, which the pool does not declare; tolerate it, or list it in startupTaints if it passes", taint.ToString())
	}
	for _, c := range slices.Concat(nodeClauses(&p.Spec), volumes, topologyClauses(p)) {
		var broken []v1.Requirement
		for _, term := range c.terms {
			if i := slices.IndexFunc(term, func(r v1.Requirement) bool { holds, known := holdsOn(d, r); return known && !holds }); i >= 0 {
				broken = append(broken, term[i])
			}
		}
		if len(broken) > 0 && len(broken) == len(c.terms) {
			return fmt.Sprintf("%s, and %s needs %s; change the pod", describeLabel(d, broken[0].Key), c.source, requirement.Describe(broken[0]))
		}
	}
	return ""
}

// topologyClauses ask for the labels without which a node meets none of the pod's required spread and affinity rules.
func topologyClauses(p *cluster.Pod) []clause {
	var clauses []clause
	for _, t := range p.TopologyTerms {
		if !t.Preferred && t.Kind != cluster.AntiAffinity {
			clauses = append(clauses, clause{source: "its topology rule", terms: []requirement.Set{{{Key: t.TopologyKey, Operator: v1.OpExists}}}})
		}
	}
	return clauses
}

// holdsOn judges a requirement on a label that the difference speaks of.
func holdsOn(d *v1.NodeDifference, r v1.Requirement) (holds, known bool) {
	value, present := d.Labels[r.Key]
	return requirement.Holds(r, value, present), present || slices.Contains(d.MissingLabels, r.Key)
}

func describeLabel(d *v1.NodeDifference, key string) string {
	if value, present := d.Labels[key]; present {
		return "with the label " + key + "=" + value
	}
	return "without the label " + key
}

// existingNode holds of every node of the snapshot, starting ones included.
func existingNode() requirement.Set { return otherThan(nodeNameField, unnamed) }

// narrowing returns the labels that set some nodes apart from ordinary ones. What ordinary nodes have is taken to hold
// of all, or pods would be sent to accelerators, spot or arm64 to get away from it.
func narrowing(labels map[string]string) requirement.Set {
	var set requirement.Set
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if value := labels[key]; value != "" && value != v1.CapacityOnDemand && value != "amd64" {
			set = append(set, v1.Requirement{Key: key, Operator: v1.OpIn, Values: []string{value}})
		}
	}
	return set
}

// otherThanOf returns the terms that hold of every node but those of the revision that have the labels.
func otherThanOf(revision string, labels map[string]string) []requirement.Set {
	terms := []requirement.Set{otherThan(revisionField, revision)}
	for _, r := range narrowing(labels) {
		terms = append(terms, otherThan(r.Key, r.Values[0]))
	}
	return terms
}

// nodesWith returns the term that holds of the nodes that the difference holds for.
func nodesWith(d *v1.NodeDifference) requirement.Set {
	return append(narrowing(d.NodeLabels), v1.Requirement{Key: revisionField, Operator: v1.OpIn, Values: []string{d.Revision}})
}

// avoidanceClauses keep a pod off new nodes of the families, and in the zones, that have failed. Each is a preference.
func (s *Scheduler) avoidanceClauses(p *cluster.Pod) []clause {
	// By label key, and then by revision.
	var avoided map[string]map[string][]string
	for _, pool := range s.pools {
		for _, a := range pool.Status.Launches.Avoided {
			if !s.now.Before(a.Until.Time) || a.PodShape != "" && a.PodShape != s.snapshot.ShapeOf(p) {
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
	var clauses []clause
	for _, key := range slices.Sorted(maps.Keys(avoided)) {
		revisions := slices.Sorted(maps.Keys(avoided[key]))
		c := clause{source: "earlier launches", terms: []requirement.Set{existingNode(), {{Key: revisionField, Operator: v1.OpNotIn, Values: revisions}}}}
		for _, revision := range revisions {
			c.terms = append(c.terms, requirement.Set{
				{Key: revisionField, Operator: v1.OpIn, Values: []string{revision}},
				{Key: key, Operator: v1.OpNotIn, Values: avoided[key][revision]},
			})
		}
		clauses = append(clauses, c)
	}
	return clauses
}

// startedFamilyClauses send the try that follows a failed start to a family that is known to start. Each is a preference.
func (s *Scheduler) startedFamilyClauses(p *cluster.Pod) []clause {
	var clauses []clause
	for _, pool := range s.pools {
		for i := range pool.Status.Launches.Wasted {
			if w := &pool.Status.Launches.Wasted[i]; w.OnTrial() && len(w.StartedFamilies) > 0 && s.snapshot.HasShape(p, w) {
				started := requirement.Set{{Key: v1.LabelInstanceFamily, Operator: v1.OpIn, Values: w.StartedFamilies}}
				clauses = append(clauses, clause{source: "earlier launches", terms: []requirement.Set{existingNode(), otherThan(revisionField, w.Revision), started}})
			}
		}
	}
	return clauses
}

// standInClauses are those of a pod that holds room for minNodes or headroom. It has no preferences, so it
// avoids what has failed wherever that leaves it a node.
func (s *Scheduler) standInClauses(pod *corev1.Pod) []clause {
	p := cluster.NewPod(pod)
	var avoided []clause
	for _, c := range s.avoidanceClauses(p) {
		if more := append(slices.Clip(avoided), c); s.anyPoolMeets(p, more) {
			avoided = more
		}
	}
	return append(nodeClauses(&pod.Spec), avoided...)
}

// undeclaredTaints returns those that the pool's nodes are known to come up with.
func (p *pool) undeclaredTaints() []corev1.Taint {
	var taints []corev1.Taint
	for _, d := range p.Status.Launches.Differences {
		if d.Confirmed {
			taints = append(taints, d.Taints...)
		}
	}
	return taints
}

// suspects reports whether the node may be one of a wasted launch that no pod has tried since. What keeps one workload off may keep others off too.
func (p *pool) suspects(n *cluster.Node) bool {
	return slices.ContainsFunc(p.Status.Launches.Wasted, func(w v1.WastedLaunch) bool {
		during := !n.Created().Before(w.FirstLaunchedAt.Time) && n.Claim.Spec.Revision == w.Revision
		return w.LandedAt == nil && during && len(n.Claim.Spec.Replaces) == 0 && len(n.Movable()) == 0
	})
}

// BlockedByLaunches returns, by pool, a pod that has no node because of what that pool's launches have taught.
func BlockedByLaunches(snapshot *cluster.Snapshot, now time.Time) map[string]Pending {
	r := newScheduler(snapshot, now).provision(nil)
	barred := map[string]Pending{}
	for _, g := range r.groups {
		if g.left() == 0 || g.running || g.roomOnly || g.class.obstacle != "" {
			continue
		}
		pod := g.pods[g.placed]
		volumes, _ := r.storage().clauses(pod) // The class has no obstacle.
		for _, pool := range r.pools {
			bars := r.barsOf(pool, pod, volumes)
			if _, known := barred[pool.Name]; known || len(bars) == 0 {
				continue
			}
			if v := r.verdictOn(pool, g); slices.ContainsFunc(bars, func(c clause) bool { return c.unmet == v.text }) {
				barred[pool.Name] = Pending{Pod: pod, Reason: v.text}
			}
		}
	}
	return barred
}

// limitTrials leaves the pods of a shape on which a launch was wasted one new node of that revision at a time.
func (s *Scheduler) limitTrials(plan *Plan) {
	for _, pool := range s.pools {
		for i := range pool.Status.Launches.Wasted {
			if w := &pool.Status.Launches.Wasted[i]; w.OnTrial() {
				s.limitTrial(plan, pool, w)
			}
		}
	}
}

func (s *Scheduler) limitTrial(plan *Plan, pool *pool, w *v1.WastedLaunch) {
	// A taint or a label that is yet to be confirmed would keep other shapes off too.
	concerned := func(p *cluster.Pod) bool {
		return s.snapshot.HasShape(p, w) || slices.ContainsFunc(pool.Status.Launches.Differences, func(d v1.NodeDifference) bool {
			return d.Revision == w.Revision && refusalBy(&d, p, nil) != ""
		})
	}
	underWay := slices.ContainsFunc(plan.Placed, func(p Placement) bool {
		claim := p.Node.Claim
		return claim != nil && claim.Spec.Revision == w.Revision && !claim.CreationTimestamp.Before(&w.FirstLaunchedAt) && concerned(p.Pod)
	})
	reason := fmt.Sprintf("pool %s tries one node for such pods before it launches more, because %s", pool.Name, w.Message)
	plan.Nodes = slices.DeleteFunc(plan.Nodes, func(n NewNode) bool {
		if n.Spec.Revision != w.Revision || !slices.ContainsFunc(n.Pods, concerned) {
			return false
		}
		if !underWay {
			underWay = true
			return false
		}
		for _, p := range n.Pods {
			plan.Pending = append(plan.Pending, Pending{Pod: p, Reason: reason, Temporary: true})
		}
		return true
	})
	slices.SortFunc(plan.Pending, func(a, b Pending) int { return strings.Compare(a.Pod.Key(), b.Pod.Key()) })
}
