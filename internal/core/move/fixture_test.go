package move

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// fixture is a pool with one workload, web. The node old is draining, other stays, and fresh is of a later revision.
type fixture struct {
	*ct.Cluster
	now               time.Time
	pool              *v1.NodePool
	old, other, fresh ct.Machine
	deployment        *appsv1.Deployment
	statefulSet       *appsv1.StatefulSet
	// stranded is true if no node has room for the pods that leave.
	stranded bool
	created  int
}

func newFixture() *fixture {
	f := &fixture{Cluster: ct.New(), now: ct.Now()}
	f.pool = f.Pool("p")
	f.pool.Status.Rollout.TargetRevision = "p-2"
	f.old = f.draining("old")
	f.other = f.Node("other", f.pool, "L", ct.ZoneA)
	f.fresh = f.Node("fresh", f.pool, "L", ct.ZoneA)
	f.fresh.Claim.Spec.Revision = "p-2"
	return f
}

func webMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "web"}
}

// withDeployment makes web a Deployment with so many Ready pods on the nodes old and other.
func withDeployment(onOld, onOther int) *fixture {
	f := newFixture()
	f.deployment = &appsv1.Deployment{ObjectMeta: webMeta(), Spec: appsv1.DeploymentSpec{Replicas: new(int32(0))}}
	f.Add(f.deployment)
	f.scaleUp(f.other, onOther)
	f.scaleUp(f.old, onOld)
	return f
}

// withStatefulSet makes web a StatefulSet whose lowest ordinals are on the node other.
func withStatefulSet(onOld, onOther int) *fixture {
	f := newFixture()
	f.statefulSet = &appsv1.StatefulSet{ObjectMeta: webMeta(), Spec: appsv1.StatefulSetSpec{Replicas: new(int32(0))}}
	f.Add(f.statefulSet)
	f.scaleUp(f.other, onOther)
	f.scaleUp(f.old, onOld)
	return f
}

func (f *fixture) draining(name string) ct.Machine {
	m := f.Node(name, f.pool, "L", ct.ZoneA)
	at := metav1.NewTime(f.now)
	m.Claim.Status.Departure = &v1.Departure{Reason: v1.ReasonUnderutilized, Phase: v1.PhaseDraining, StartedAt: at, DrainStartedAt: &at}
	return m
}

func (f *fixture) departure() *v1.Departure { return f.old.Claim.Status.Departure }

// scaleUp adds replicas that have been Ready on the node for a day.
func (f *fixture) scaleUp(on ct.Machine, replicas int) {
	for range replicas {
		ct.Bind(f.newPod(), on.Node.Name)
		if f.deployment != nil {
			*f.deployment.Spec.Replicas++
		} else {
			*f.statefulSet.Spec.Replicas++
		}
	}
}

// newPod adds web-0, web-1 and so on, without a node.
func (f *fixture) newPod() *corev1.Pod {
	pod := ct.Pod(fmt.Sprint("web-", f.created), "10m")
	f.created++
	pod.Labels["app"] = "web"
	owner := &pod.OwnerReferences[0]
	if f.deployment != nil {
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "abc"
		owner.Name = "web-abc"
	} else {
		owner.Kind = cluster.KindStatefulSet
		owner.Name = "web"
	}
	f.Add(pod)
	return pod
}

// successor adds a pod that starts on the node now.
func (f *fixture) successor(on ct.Machine) *corev1.Pod {
	pod := ct.Bind(f.newPod(), on.Node.Name)
	pod.CreationTimestamp = metav1.NewTime(f.now)
	pod.Status.StartTime = new(pod.CreationTimestamp)
	setReady(pod, corev1.ConditionFalse, f.now)
	return pod
}

func (f *fixture) pod(ordinal int) *corev1.Pod {
	return f.Objects[slices.IndexFunc(f.Objects, func(obj runtime.Object) bool {
		pod, ok := obj.(*corev1.Pod)
		return ok && pod.Name == fmt.Sprint("web-", ordinal)
	})].(*corev1.Pod)
}

func setReady(pod *corev1.Pod, status corev1.ConditionStatus, at time.Time) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: metav1.NewTime(at)}}
	pod.Status.ContainerStatuses = nil
}

func (f *fixture) turnReady(pod *corev1.Pod) { setReady(pod, corev1.ConditionTrue, f.now) }

func crashSince(pod *corev1.Pod, at time.Time) {
	setReady(pod, corev1.ConditionFalse, at)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}
}

// sicken has the pods crash since long before any move.
func (f *fixture) sicken(ordinals ...int) {
	for _, ordinal := range ordinals {
		crashSince(f.pod(ordinal), ct.Now().Add(-time.Hour))
	}
}

func (f *fixture) maxUnavailable(share string) {
	f.deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.Parse(share))}
}

func (f *fixture) budget(allowed int32) {
	f.Add(&policyv1.PodDisruptionBudget{
		ObjectMeta: webMeta(), Spec: policyv1.PodDisruptionBudgetSpec{Selector: ct.App("web")},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	})
}

func (f *fixture) wait(d time.Duration) { f.now = f.now.Add(d) }

func (f *fixture) tracker() (*Tracker, *cluster.Node) {
	s := f.Snapshot()
	return NewTracker(s, f.now), s.Node(f.old.Node.Name)
}

// pass asks about each draining node and stores its moves, as the executor does. It touches no pod.
func (f *fixture) pass() (all Permit) {
	s := f.Snapshot()
	tracker, budgets := NewTracker(s, f.now), drain.NewBudgets(s.DisruptionBudgets)
	stranded := func(*cluster.Pod) bool { return f.stranded }
	moves := map[string][]v1.Move{}
	for _, n := range s.Nodes {
		if !n.Leaving() {
			continue
		}
		d := drain.ForNode(s, n, budgets)
		permit := tracker.Permit(n, d, d.Step(f.now), stranded)
		moves[n.Name()] = tracker.Record(n, slices.Concat(permit.Evict, permit.Surge), stranded)
		all.Evict = append(all.Evict, permit.Evict...)
		all.Surge = append(all.Surge, permit.Surge...)
		all.Blocked = append(all.Blocked, permit.Blocked...)
		all.Refused = append(all.Refused, permit.Refused...)
	}
	for _, obj := range f.Objects {
		if claim, ok := obj.(*v1.NodeClaim); ok && claim.Status.Departure != nil {
			claim.Status.Departure.Moves = moves[claim.Name]
		}
	}
	return all
}

// evict takes a pass, and removes the pods that it lets go.
func (f *fixture) evict() []*cluster.Pod {
	evicted := f.pass().Evict
	for _, p := range evicted {
		f.remove(p.Name)
	}
	return evicted
}

func (f *fixture) remove(name string) {
	f.Objects = slices.DeleteFunc(f.Objects, func(obj runtime.Object) bool {
		pod, ok := obj.(*corev1.Pod)
		return ok && pod.Name == name
	})
}

func (f *fixture) awaited() bool {
	tracker, old := f.tracker()
	_, awaited := tracker.AwaitedWorkload(old)
	return awaited
}

// review stores the pool's failed moves, and returns them.
func (f *fixture) review() []v1.FailedMove {
	tracker, _ := f.tracker()
	f.pool.Status.FailedMoves = tracker.Review()[f.pool.Name]
	return f.pool.Status.FailedMoves
}
