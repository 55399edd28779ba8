package standin

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

const (
	// createTime is how long a sandbox and its containers take to start.
	createTime = 2 * time.Second
	// defaultStopTime is how long a pod takes to stop unless it says otherwise.
	defaultStopTime = 2 * time.Second
	// The kubelet's back-off between restarts, and how long a container must run for it to start over.
	firstRestart = 10 * time.Second
	lastRestart  = 5 * time.Minute
	backoffReset = 10 * time.Minute
)

// Symptom is how a pod fails.
type Symptom string

// The symptoms.
const (
	// Crashes makes the container exit: CrashLoopBackOff, or Failed under restartPolicy Never.
	Crashes Symptom = "crashes"
	// NeverReady lets the container run and fail its readiness probe.
	NeverReady Symptom = "never-ready"
	// NeverStarts keeps a new pod Pending in ContainerCreating.
	NeverStarts Symptom = "never-starts"
)

// Placement is a pod where it runs.
type Placement struct {
	Pod     *corev1.Pod
	Node    *corev1.Node
	Machine *Machine
}

// PodFault makes the pods that it hits fail.
type PodFault struct {
	Symptom Symptom
	Hits    func(Placement) bool
}

// Break starts a fault and returns the way to end it. A crashed container recovers at its next restart.
func (k *Kubelets) Break(fault PodFault) (mend func()) {
	syncAll := func() {
		for _, pod := range apiserver.List[*corev1.Pod](k.w.Store) {
			k.pods.Add(client.ObjectKeyFromObject(pod))
		}
	}
	k.faults = append(k.faults, &fault)
	syncAll()
	return func() {
		k.faults = slices.DeleteFunc(k.faults, func(f *PodFault) bool { return f == &fault })
		syncAll()
	}
}

func (k *Kubelets) symptom(p Placement) Symptom {
	if p.Machine.Instance.Image.Fault.CrashesPods {
		return Crashes
	}
	for _, fault := range k.faults {
		if fault.Hits(p) {
			return fault.Symptom
		}
	}
	return ""
}

type containerState int

const (
	creating containerState = iota
	starting
	unready
	serving
	backingOff
	succeeded
	failed
)

// container stands for all containers of a pod.
type container struct {
	state containerState
	// startAt is when it is next started.
	startAt, startedAt, exitedAt time.Time
	restarts                     int32
	// crashes counts the exits that the back-off has grown with.
	crashes int32
}

func (k *Kubelets) syncPod(name key) {
	pod := apiserver.Get[*corev1.Pod](k.w.Store, name.Namespace, name.Name)
	if pod == nil {
		return
	}
	m := k.byNode[pod.Spec.NodeName]
	if m == nil || m.Ended || m.Silent {
		return
	}
	if pod.DeletionTimestamp != nil {
		k.stop(pod)
		return
	}
	node := k.nodeOf(m)
	if node == nil || apiserver.Finished(pod) {
		return
	}
	c, known := k.containers[pod.UID]
	if !known {
		c = &container{startAt: time.Now().Add(createTime)}
		k.containers[pod.UID] = c
	}
	before := *c
	if next := c.advance(pod, k.symptom(Placement{pod, node, m})); !next.IsZero() {
		k.pods.AddAt(name, next)
	}
	ready := c.state == serving && NodeReady(node)
	if !known || *c != before || ready != apiserver.Ready(pod) {
		k.publish(apiserver.Shallow(pod), c, ready)
	}
}

func (k *Kubelets) stop(pod *corev1.Pod) {
	grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
	stopped := pod.DeletionTimestamp.Add(min(0, declared(pod, kubelet.AnnotationStopAfter, defaultStopTime)-grace))
	if stopped.After(time.Now()) {
		k.pods.AddAt(client.ObjectKeyFromObject(pod), stopped)
		return
	}
	k.w.Delete(pod, new(int64(0)))
}

// declared reads a duration from a pod's annotation.
func declared(pod *corev1.Pod, annotation string, fallback time.Duration) time.Duration {
	text, ok := pod.Annotations[annotation]
	if !ok {
		return fallback
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		panic(err)
	}
	return d
}

// advance brings the container up to now, and returns when it changes next by itself, if ever.
func (c *container) advance(pod *corev1.Pod, symptom Symptom) time.Time {
	now := time.Now()
	if c.state == creating || c.state == backingOff {
		if c.startAt.After(now) {
			return c.startAt
		}
		if c.state == creating && symptom == NeverStarts {
			return time.Time{}
		}
		if c.state == backingOff {
			c.restarts++
		}
		c.state = starting
		c.startedAt = now
	}
	if symptom == Crashes {
		return c.crash(pod)
	}
	startup := declared(pod, kubelet.AnnotationReadyAfter, 0)
	if allowed, probed := startupAllowance(pod); probed && startup > allowed {
		if killAt := c.startedAt.Add(allowed); killAt.After(now) {
			return killAt
		}
		return c.crash(pod)
	}
	if probe := pod.Spec.Containers[0].ReadinessProbe; probe != nil {
		startup = max(startup, time.Duration(probe.InitialDelaySeconds)*time.Second)
	}
	if readyAt := c.startedAt.Add(startup); readyAt.After(now) {
		return readyAt
	}
	if symptom == NeverReady {
		c.state = unready
		return time.Time{}
	}
	c.state = serving
	runFor := declared(pod, kubelet.AnnotationRunFor, 0)
	if runFor == 0 {
		return time.Time{}
	}
	if doneAt := c.startedAt.Add(runFor); doneAt.After(now) {
		return doneAt
	}
	c.state = succeeded
	c.exitedAt = now
	return time.Time{}
}

func startupAllowance(pod *corev1.Pod) (time.Duration, bool) {
	probe := pod.Spec.Containers[0].StartupProbe
	if probe == nil {
		return 0, false
	}
	return time.Duration(probe.InitialDelaySeconds+probe.FailureThreshold*probe.PeriodSeconds) * time.Second, true
}

func (c *container) crash(pod *corev1.Pod) (restartAt time.Time) {
	c.exitedAt = time.Now()
	if pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		c.state = failed
		return time.Time{}
	}
	if c.exitedAt.Sub(c.startedAt) >= backoffReset {
		c.crashes = 0
	}
	c.state = backingOff
	c.startAt = c.exitedAt.Add(backoff(firstRestart, lastRestart, c.crashes))
	c.crashes++
	return c.startAt
}

// publish writes the container's state to a Shallow copy of its pod.
func (k *Kubelets) publish(pod *corev1.Pod, c *container, ready bool) {
	pod.Status.StartTime = cmp.Or(pod.Status.StartTime, new(apiserver.Now()))
	apiserver.SetCondition(pod, corev1.PodInitialized, true, "")
	apiserver.SetCondition(pod, corev1.ContainersReady, c.state == serving, "")
	apiserver.SetCondition(pod, corev1.PodReady, ready, "")
	var status corev1.ContainerStatus
	pod.Status.Phase, status = c.status(pod)
	pod.Status.ContainerStatuses = nil
	for _, spec := range pod.Spec.Containers {
		status.Name = spec.Name
		status.Image = spec.Image
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
	}
	k.w.Update(pod)
}

func (c *container) status(pod *corev1.Pod) (corev1.PodPhase, corev1.ContainerStatus) {
	startedAt := metav1.NewTime(c.startedAt.Truncate(time.Second))
	exit := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: startedAt, FinishedAt: metav1.NewTime(c.exitedAt.Truncate(time.Second))}
	status := corev1.ContainerStatus{Ready: c.state == serving, RestartCount: c.restarts, Started: new(false)}
	if c.crashes > 0 {
		status.LastTerminationState.Terminated = exit
	}
	switch c.state {
	case creating:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
		return corev1.PodPending, status
	case backingOff:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	case failed:
		status.State.Terminated = exit
		return corev1.PodFailed, status
	case succeeded:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: startedAt, FinishedAt: exit.FinishedAt}
		return corev1.PodSucceeded, status
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: startedAt}
		status.Started = new(c.state != starting || pod.Spec.Containers[0].StartupProbe == nil)
	}
	return corev1.PodRunning, status
}
