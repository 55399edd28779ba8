package rollout

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/backoff"
	"github.com/tenon-sh/tenon/internal/catalog"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/disruption"
	"github.com/tenon-sh/tenon/internal/resolve"
)

// Images whose nodes misbehave in a world.
const (
	neverJoins  = "ami-never-joins"
	crashesPods = "ami-crashes-pods"
	goesDown    = "ami-goes-down"
)

// world plays the pool controller, the arbiter and the executor on a fake clock. Nodes are replaced
// in no time. Only what the API server would store survives a step, as if each had a new process.
type world struct {
	*clustertest.Cluster
	t        require.TestingT
	now      time.Time
	class    *v1.EC2NodeClass
	pool     *v1.NodePool
	pools    []*v1.NodePool
	machines map[string]clustertest.Machine
	failures []backoff.Failure
	readings map[string]Reading
	notices  []v1.RolloutNotice
	// replaced lists the nodes that have gone, in order.
	replaced []*cluster.Node
	launches int
	// frozen keeps the arbiter from moving any node, and stuck some.
	frozen bool
	stuck  map[string]bool
}

func newWorld(t require.TestingT, nodes int, spec v1.Rollout) *world {
	arm := clustertest.Type("A", 2, 8, 0.08)
	arm.Labels[corev1.LabelArchStable] = "arm64"
	w := &world{
		Cluster: clustertest.New(append(clustertest.SML(), arm)...), t: t, now: clustertest.Now().Add(-time.Hour),
		class:    &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}},
		machines: map[string]clustertest.Machine{}, stuck: map[string]bool{},
	}
	w.class.Status.Resolved = &v1.ResolvedClass{}
	w.image("ami-1")
	w.Add(w.class)
	w.pool = w.addPool("p", nodes, spec)
	w.now = clustertest.Now()
	w.step()
	return w
}

func (w *world) addPool(name string, nodes int, spec v1.Rollout) *v1.NodePool {
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{}}}
	pool.Spec.Template.Spec.NodeClassRef.Name, pool.Spec.Rollout = "default", spec
	w.Add(pool)
	w.pools = append(w.pools, pool)
	w.step()
	for i := range nodes {
		w.scaleUp(pool, "M", []string{clustertest.ZoneA, clustertest.ZoneB, clustertest.ZoneC}[i%3])
	}
	w.step()
	return pool
}

func (w *world) image(id string) {
	w.class.Status.Resolved.AMIs = []v1.AMI{
		{ID: id, Architecture: "amd64", Variant: v1.VariantStandard}, {ID: id + "-arm", Architecture: "arm64", Variant: v1.VariantStandard},
	}
}

func (w *world) status() *v1.RolloutStatus { return &w.pool.Status.Rollout }

func (w *world) snapshot() *cluster.Snapshot {
	m := cluster.NewMirror()
	for _, obj := range w.Objects {
		if pool, ok := obj.(*v1.NodePool); ok {
			obj = pool.DeepCopy() // As in the controller, one pass does not see its own writes.
		}
		m.Set(obj)
	}
	return m.Snapshot(func(*v1.NodePool, *v1.NodePoolRevision) []*catalog.InstanceType { return w.Types })
}

// scaleUp launches a node with a pod of the workload web, as the provisioner would.
func (w *world) scaleUp(pool *v1.NodePool, typeName, zone string) clustertest.Machine {
	pod := clustertest.Pod("web", "1")
	pod.Name = fmt.Sprint("web-", w.launches)
	return w.launch(pool, pool.Status.LaunchRevisions[0], typeName, zone, nil, pod)
}

func (w *world) launch(pool *v1.NodePool, revisionName, typeName, zone string, replaces []string, pods ...*corev1.Pod) clustertest.Machine {
	w.launches++
	var revision *v1.NodePoolRevision
	for _, obj := range w.Objects {
		if r, ok := obj.(*v1.NodePoolRevision); ok && r.Name == revisionName {
			revision = r
		}
	}
	name := fmt.Sprintf("n%04d", w.launches)
	claim := w.Claim(name, v1.NodeClaimSpec{NodePool: pool.Name, Revision: revisionName, Replaces: replaces})
	claim.CreationTimestamp = metav1.NewTime(w.now)
	w.Launch(claim, typeName, zone, v1.CapacityOnDemand)
	image := catalog.ImageFor(revision.Spec.Resolved.AMIs, claim.Status.Instance.Labels).ID
	claim.Status.Instance.ImageID = image
	if image == neverJoins {
		w.failures = append(w.failures, backoff.Failure{Revision: revisionName, Claim: name, Reason: v1.ReasonRegistrationTimedOut, At: w.now})
		w.remove(name)
		return clustertest.Machine{}
	}
	m := w.Join(claim, &v1.NodePool{ObjectMeta: pool.ObjectMeta, Spec: v1.NodePoolSpec{Template: revision.Spec.Template}})
	w.machines[name] = m
	for _, pod := range pods {
		wasBroken := pod.Labels["app"] == "broken"
		w.Add(clustertest.Bind(pod, name))
		if image == crashesPods || wasBroken {
			w.crash(pod)
		}
	}
	if image == goesDown {
		w.setDown(m, w.now)
	}
	return m
}

func (w *world) crash(pod *corev1.Pod) {
	pod.Status.Conditions[1] = corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.now)}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: crashLoop}}}}
}

func (w *world) setDown(m clustertest.Machine, since time.Time) {
	m.Node.Status.Conditions[0].Status, m.Node.Status.Conditions[0].LastTransitionTime = corev1.ConditionFalse, metav1.NewTime(since)
}

// remove takes a node away, with its pods.
func (w *world) remove(name string) {
	delete(w.machines, name)
	w.Objects = slices.DeleteFunc(w.Objects, func(obj runtime.Object) bool {
		pod, ok := obj.(*corev1.Pod)
		return ok && pod.Spec.NodeName == name || obj.(metav1.Object).GetName() == name
	})
}

// step runs the pool controller once, and returns when it asks to run again.
func (w *world) step() (again time.Duration) {
	targets := map[string]string{}
	for _, pool := range w.pools {
		inputs := resolve.Revision(pool, w.class)
		name := RevisionName(inputs)
		if !slices.ContainsFunc(w.Objects, func(obj runtime.Object) bool { return obj.(metav1.Object).GetName() == name }) {
			inputs.Number = int64(len(w.Objects) + w.launches)
			w.Add(&v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: inputs})
		}
		targets[pool.Name] = name
	}
	s := w.snapshot()
	for _, pool := range w.pools {
		step := Next(Input{
			Snapshot: s, Pool: s.Pool(pool.Name), Target: s.Revisions[targets[pool.Name]], Now: w.now, Failures: w.failures, Readings: w.readings,
			Types: func(*v1.NodePoolRevision) []*catalog.InstanceType { return w.Types },
		})
		stored, err := json.Marshal(step.Status)
		require.NoError(w.t, err)
		pool.Status = v1.NodePoolStatus{}
		require.NoError(w.t, json.Unmarshal(stored, &pool.Status))
		w.notices = append(w.notices, step.Notices...)
		if again == 0 || (step.Again > 0 && step.Again < again) {
			again = step.Again
		}
	}
	return again
}

// act carries out what the statuses ask for, and reports whether that was anything.
func (w *world) act() (acted bool) {
	s := w.snapshot()
	cordons := PlanCordons(s)
	for _, n := range cordons.Cordon {
		n.Node.Spec.Unschedulable, n.Node.Annotations = true, map[string]string{v1.AnnotationCordonedByRollback: "true"}
	}
	for _, n := range cordons.Uncordon {
		n.Node.Spec.Unschedulable, n.Node.Annotations = false, nil
	}
	for _, u := range PlanUpdates(s, w.now, func(string) bool { return true }) {
		u.Node.Node.Labels = u.Labels.Apply(u.Node.Node.Labels)
		u.Node.Claim.Status.AppliedRevision, u.Node.Claim.Status.InPlace.Kept = u.Revision, u.Kept
		acted = true
	}
	groups, blocked := map[string]string{}, map[string]bool{}
	for _, nomination := range Nominations(s, w.now) {
		n := nomination.Node
		if w.stuck[n.Name()] {
			blocked[n.Name()] = true
			continue
		}
		if first, ok := groups[nomination.Group]; w.frozen || (nomination.Group != "" && ok && first != n.Pool()) {
			continue
		}
		groups[nomination.Group] = n.Pool()
		w.replace(s, nomination)
		acted = true
	}
	for name, m := range w.machines {
		acted = acted || (m.Claim.Status.Blocker != nil) != blocked[name]
		if m.Claim.Status.Blocker = nil; blocked[name] {
			m.Claim.Status.Blocker = &v1.Blocker{Reason: disruption.HeldByNoRoom, Message: "its pods fit nowhere"}
		}
	}
	return acted
}

func (w *world) replace(s *cluster.Snapshot, nomination disruption.Nomination) {
	n := nomination.Node
	var pods []*corev1.Pod
	for _, pod := range n.Pods {
		moved := pod.DeepCopy()
		moved.Name = fmt.Sprint(pod.Labels["app"], "-", w.launches, "-", len(pods))
		pods = append(pods, moved)
	}
	if w.launch(s.Pool(n.Pool()).NodePool, nomination.Revision, n.Claim.Status.Instance.Type, n.Zone(), []string{n.Name()}, pods...).Claim != nil {
		w.replaced = append(w.replaced, n)
		w.remove(n.Name())
	}
}

// run lets the time pass, waking only when a step asks for it.
func (w *world) run(d time.Duration) {
	end := w.now.Add(d)
	for turns := 0; ; turns++ {
		require.Less(w.t, turns, 2000, "the rollout does not settle: %+v", w.status())
		before := w.statuses()
		again := w.step()
		if w.act() || w.statuses() != before {
			continue
		}
		if !w.now.Before(end) {
			return
		}
		if next := w.now.Add(again); again > 0 && next.Before(end) {
			w.now = next
		} else {
			w.now = end
		}
	}
}

func (w *world) statuses() string {
	all, err := json.Marshal(w.pools)
	require.NoError(w.t, err)
	return string(all)
}

func (w *world) request(annotation string) {
	w.pool.Annotations[annotation] = w.now.Format(time.RFC3339)
}

// images counts the nodes by image.
func (w *world) images() map[string]int {
	counts := map[string]int{}
	for _, m := range w.machines {
		counts[m.Claim.Status.Instance.ImageID]++
	}
	return counts
}

// on returns the oldest machine with the image.
func (w *world) on(image string) clustertest.Machine {
	for _, name := range slices.Sorted(maps.Keys(w.machines)) {
		if m := w.machines[name]; m.Claim.Status.Instance.ImageID == image {
			return m
		}
	}
	require.Fail(w.t, "no node runs "+image)
	return clustertest.Machine{}
}

func (w *world) requirePhase(t *testing.T, phase v1.RolloutPhase) {
	t.Helper()
	require.Equal(t, phase, w.status().Phase, "%+v", w.status())
}

// firstBake is long enough for the first wave to be released, and too short for it to bake.
const firstBake = 3 * time.Minute
