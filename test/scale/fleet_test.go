package scale_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

const (
	progressEvery = 15 * time.Second
	// stallLimit ends a run in which no count of nodes or pods changes.
	stallLimit = 5 * time.Minute
	lonePods   = 15
)

// fleet is one pool and the services that fill it, in a sandbox of their own.
type fleet struct {
	*harness.Test
	host     *hostProcess
	size     int
	class    *v1.EC2NodeClass
	pool     *v1.NodePool
	services []*appsv1.Deployment
}

func newFleet(b *testing.B, size int) *fleet {
	// The control plane shares the machine with the controller, so it trades memory for CPU.
	b.Setenv("GOGC", "400")
	h := harness.New(b, harness.Options{CRDs: true, Sandbox: sandbox.Config{NoHeartbeats: true}})
	f := &fleet{Test: h, host: startHost(h), size: size, class: h.Class(), pool: h.Pool()}
	f.pool.Spec.Template.Spec.Requirements = []v1.Requirement{
		harness.In(v1.LabelInstanceCategory, "c", "m", "r"), harness.In(v1.LabelInstanceCPU, "2"),
		harness.In(corev1.LabelArchStable, "amd64"), harness.In(v1.LabelCapacityType, v1.CapacityOnDemand),
	}
	f.pool.Spec.Rollout = v1.Rollout{StartDelay: "1s", BakeTime: "1s"}
	f.pool.Spec.Disruption.ConsolidateAfter = "10s"
	f.pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "10%", Reasons: []v1.DisruptionReason{v1.ReasonDrifted, v1.ReasonUnderutilized}}}
	h.Create(f.class, f.pool)
	for i := range size * podsPerNode / podsPerService {
		f.addService(fmt.Sprintf("service-%d", i), i%5 == 0)
	}
	h.WaitCondition(f.pool, v1.ConditionReady, metav1.ConditionTrue)
	return f
}

func (f *fleet) addService(name string, budgeted bool) {
	d := service(f.Test, name)
	d.Namespace = name
	f.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, d)
	f.services = append(f.services, d)
	if budgeted {
		budget := f.Budget(name, 0)
		budget.Namespace, budget.Spec.MinAvailable, budget.Spec.MaxUnavailable = name, nil, new(intstr.FromString("25%"))
		f.Create(budget)
	}
}

func (f *fleet) up() {
	f.scale(podsPerService)
	f.waitFor(f.size)
}

func (f *fleet) rollOut() {
	f.Update(f.class, func() { f.UseNewImage(f.class, awssim.ImageFault{}) })
	f.waitFor(f.size)
}

func (f *fleet) down() {
	f.scale(0)
	f.waitFor(0)
}

func (f *fleet) scale(replicas int) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	for _, d := range f.services {
		require.NoError(f.T, f.Client.Patch(f.T.Context(), d, patch))
	}
}

// census is how far the fleet has come.
type census struct{ instances, nodes, upToDate, pods int }

// waitFor waits until the pool is rolled out with so many nodes, all full of available pods.
func (f *fleet) waitFor(nodes int) {
	want := census{nodes, nodes, nodes, nodes * podsPerNode}
	var last census
	for changed, printed := time.Now(), time.Now(); ; time.Sleep(time.Second) {
		now := f.count()
		if now == want && f.pool.Judged(f.class) && meta.IsStatusConditionTrue(f.pool.Status.Conditions, v1.ConditionRolledOut) {
			return
		}
		if now != last {
			last, changed = now, time.Now()
		}
		require.Less(f.T, time.Since(changed), stallLimit, "the fleet stays at %+v", now)
		if time.Since(printed) >= progressEvery {
			printed = time.Now()
			fmt.Printf("    %d instances, %d ready nodes, %d up to date, %d available pods\n", now.instances, now.nodes, now.upToDate, now.pods)
		}
	}
}

// count reads neither pods nor nodes, which would cost the API server more than the controller does.
func (f *fleet) count() census {
	f.Get(f.pool)
	c := census{instances: len(f.AWS.Instances()), nodes: int(f.pool.Status.Ready), upToDate: int(f.pool.Status.UpToDate)}
	var deployments appsv1.DeploymentList
	require.NoError(f.T, f.Client.List(f.T.Context(), &deployments))
	for i := range deployments.Items {
		c.pods += int(deployments.Items[i].Status.AvailableReplicas)
	}
	return c
}

// launchLonePods gives the full fleet one pod at a time, and returns how long each took to its CreateFleet, sorted.
func (f *fleet) launchLonePods() []time.Duration {
	var delays []time.Duration
	var pods []client.Object
	for i := range lonePods {
		pod := f.Pod(fmt.Sprintf("lone-%d", i), "1850m")
		unschedulable := f.createUnschedulable(pod)
		f.WaitFor(pod, "a node", func() bool { return cluster.NewPod(pod).Ready() })
		calls := f.AWS.Calls()
		launch := slices.IndexFunc(calls, func(c awssim.Call) bool { return c.Action == "ec2:CreateFleet" && c.At.After(unschedulable) })
		require.GreaterOrEqual(f.T, launch, 0, "pod %s runs without a launch", pod.Name)
		delays, pods = append(delays, calls[launch].At.Sub(unschedulable)), append(pods, pod)
	}
	f.Delete(pods...)
	f.waitFor(f.size)
	slices.Sort(delays)
	return delays
}

// createUnschedulable returns when a watch first showed that kube-scheduler has no node for the pod.
func (f *fleet) createUnschedulable(pod *corev1.Pod) time.Time {
	watch, err := f.Clientset.CoreV1().Pods(pod.Namespace).Watch(f.T.Context(), metav1.SingleObject(metav1.ObjectMeta{Name: pod.Name}))
	require.NoError(f.T, err)
	defer watch.Stop()
	f.Create(pod)
	for event := range watch.ResultChan() {
		if seen, ok := event.Object.(*corev1.Pod); ok && cluster.NewPod(seen).Unschedulable() {
			return time.Now()
		} else if !ok || seen.Spec.NodeName != "" {
			break
		}
	}
	require.FailNow(f.T, "the pod was never seen unschedulable", pod.Name)
	return time.Time{}
}
