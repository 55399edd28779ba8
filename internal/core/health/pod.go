// Package health says whether a pod or a node is well, and whether two rates of failure differ.
// It is pure, so that drains, gates and repair all judge alike. Start reading at Timing.Pod.
package health

import (
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// DefaultBakeTime is how long a wave bakes in a pool that does not say.
const DefaultBakeTime = 5 * time.Minute

const (
	// defaultReadyTimeout is the same as a Deployment's default progress deadline.
	defaultReadyTimeout = 10 * time.Minute
	// The default toleration follows the bake time between these bounds, so that a short bake is not outlasted by its own gates.
	minToleration = 10 * time.Second
	maxToleration = 2 * time.Minute
	// maxSettling is long enough for a container that dies as it starts to be seen doing so.
	maxSettling = 10 * time.Second
	// settlingsPerBake keeps the settling of one node's pods a small part of a wave.
	settlingsPerBake = 10
	// tolerationsPerProbation leaves time for a fault to begin and to be judged, and keeps a long bake from being waited out twice.
	tolerationsPerProbation = 3

	// crashLoopRestarts is how many restarts mark a pod that is only ever Ready between crashes.
	crashLoopRestarts = 3
	// longestBackOff is the longest that a kubelet waits before it tries a container or an image again.
	longestBackOff = 5 * time.Minute
	// notReadyReportDelay is how soon a kubelet reports a pod that it has taken on as not Ready.
	notReadyReportDelay = 2 * time.Second
	crashLoop           = "CrashLoopBackOff"
)

// Timing is how long a pool waits before it judges pods and nodes.
type Timing struct {
	// Toleration is how long a pod may crash, or a node be unhealthy.
	Toleration time.Duration
	// ReadyTimeout is how long a pod may take to turn Ready, besides the time that its probes declare.
	ReadyTimeout time.Duration
	// Settling is how long a successor must stay Ready before the node that it came from is given up.
	Settling time.Duration
	// Probation is how long a canary must have run before the node that it replaces is given up.
	Probation time.Duration
}

// TimingOf returns the timing of a pool's rollout settings. The zero value of those gives the defaults.
func TimingOf(spec *v1.Rollout) Timing {
	bake := spec.BakeTime.Or(DefaultBakeTime)
	toleration := spec.Gates.Toleration.Or(min(max(bake, minToleration), maxToleration))
	return Timing{
		Toleration:   toleration,
		ReadyTimeout: spec.Gates.PodReadyTimeout.Or(defaultReadyTimeout),
		Settling:     min(bake/settlingsPerBake, maxSettling),
		Probation:    min(bake, tolerationsPerProbation*toleration),
	}
}

// PodState is how a pod is doing.
type PodState int

// The states of a pod, from best to worst.
const (
	// Well pods are Ready.
	Well PodState = iota
	// Starting pods are not Ready, and nothing is known to be wrong with them.
	Starting
	// Suspect pods crash or are slow, and may yet recover in time.
	Suspect
	// Failed pods have had their time.
	Failed
)

// Pod is the health of a pod at one time.
type Pod struct {
	State PodState
	// Crashes is true if a container cannot run, and false if the pod is only slow.
	Crashes bool
	// Trouble completes a sentence about a Suspect or Failed pod, such as "is in CrashLoopBackOff".
	Trouble string
	// Due is when time alone changes the state, or zero.
	Due time.Time
}

// Troubled reports whether the pod is Suspect or Failed.
func (p Pod) Troubled() bool { return p.State >= Suspect }

// Sick reports whether the pod crashes or has failed, and so is not just on its way to Ready.
func (p Pod) Sick() bool { return p.Crashes || p.State == Failed }

// Pod judges a pod that is not being deleted.
func (t Timing) Pod(pod *corev1.Pod, now time.Time) Pod {
	since := ReadinessChangedAt(pod)
	toleratedUntil := since.Add(t.Toleration)
	if Ready(pod) {
		// It may only be between two crashes, of which the next would complete a crash loop.
		if now.Before(toleratedUntil) && mostRestarts(pod) >= crashLoopRestarts-1 {
			return Pod{State: Suspect, Crashes: true, Trouble: "keeps restarting", Due: toleratedUntil}
		}
		return Pod{State: Well}
	}
	if reason := crashReason(pod); reason != "" {
		lastCrash := lastCrashAt(pod)
		switch {
		case reason == crashLoop && hasCrashedSinceStart(pod):
			// A pod that turns Ready between its crashes would otherwise start the toleration anew each time.
			toleratedUntil = startedAt(pod).Add(t.Toleration)
		case lastCrash.After(toleratedUntil):
			// The time that a slow pod took to start is not time that it has crashed for.
			toleratedUntil = lastCrash.Add(t.Toleration)
		}
		return failingAt(toleratedUntil, now, Pod{Crashes: true, Trouble: "is in " + reason})
	}
	timeout := since.Add(t.ReadyTimeout + DeclaredStartTime(pod))
	if now.Before(toleratedUntil) && now.Before(timeout) {
		return Pod{State: Starting, Due: timeutil.Earlier(toleratedUntil, timeout)}
	}
	return failingAt(timeout, now, Pod{Trouble: "has not been ready since " + since.UTC().Format(time.RFC3339)})
}

// hasCrashedSinceStart tells a pod in a crash loop from an old one that has gathered a few restarts.
func hasCrashedSinceStart(pod *corev1.Pod) bool {
	// A kubelet ends the back-off of a container that has run for twice the longest one.
	const longestCycle = 3 * longestBackOff
	restarts := mostRestarts(pod)
	return restarts >= crashLoopRestarts && ReadinessChangedAt(pod).Sub(startedAt(pod)) < time.Duration(restarts)*longestCycle
}

// PodSince is Pod for a workload whose other pods have been well only since some time, as after an
// outage. The pod has not failed until it has had the same chance to recover as they.
func (t Timing) PodSince(pod *corev1.Pod, othersWellSince, now time.Time) Pod {
	p := t.Pod(pod, now)
	if p.State != Failed {
		return p
	}
	lastCrash := lastCrashAt(pod)
	switch {
	case p.Crashes && lastCrash.After(othersWellSince):
		// It has had its chance, and crashed again.
		return p
	case p.Crashes:
		// The kubelet may not have tried it again yet.
		return failingAt(othersWellSince.Add(longestBackOff+t.Toleration), now, p)
	case !lastCrash.IsZero() && !lastCrash.After(othersWellSince):
		// Its back-off is over, and it is starting again.
		return failingAt(othersWellSince.Add(longestBackOff+t.ReadyTimeout+DeclaredStartTime(pod)), now, p)
	}
	return failingAt(othersWellSince.Add(t.Toleration), now, p)
}

// failingAt returns the pod as Suspect until the deadline, and as Failed from then on.
func failingAt(deadline, now time.Time, p Pod) Pod {
	p.State = Failed
	if now.Before(deadline) {
		p.State = Suspect
		p.Due = deadline
	}
	return p
}

// HasBeenReady reports whether the pod is Ready, or has been since it started. The kubelet
// reports a pod as not ready within moments of taking it on, and says nothing more until it is.
func HasBeenReady(pod *corev1.Pod) bool {
	if Ready(pod) {
		return true
	}
	return pod.Status.StartTime != nil && ReadinessChangedAt(pod).After(pod.Status.StartTime.Add(notReadyReportDelay))
}

// HasRunWell reports whether the pod has been Ready for more than the moments between its crashes.
func HasRunWell(pod *corev1.Pod) bool { return HasBeenReady(pod) && !hasCrashedSinceStart(pod) }

// DeclaredStartTime returns how long the pod's own probes allow it to take until it is Ready.
// Sidecars start one after another, and the other containers side by side.
func DeclaredStartTime(pod *corev1.Pod) time.Duration {
	var sidecars, slowest time.Duration
	for i := range pod.Spec.InitContainers {
		sidecars += probeStartTime(&pod.Spec.InitContainers[i])
	}
	for i := range pod.Spec.Containers {
		slowest = max(slowest, probeStartTime(&pod.Spec.Containers[i]))
	}
	return sidecars + slowest
}

func probeStartTime(c *corev1.Container) time.Duration {
	var seconds int64
	if p := c.StartupProbe; p != nil {
		seconds += int64(p.InitialDelaySeconds) + int64(p.PeriodSeconds)*int64(p.FailureThreshold)
	}
	if p := c.ReadinessProbe; p != nil {
		seconds += int64(p.InitialDelaySeconds) + int64(p.PeriodSeconds)*int64(p.SuccessThreshold)
	}
	// Some charts write a huge threshold to mean no limit, which must not overflow.
	const week = 7 * 24 * 60 * 60
	return time.Duration(min(seconds, week)) * time.Second
}

// ReadinessChangedAt returns when the pod last turned Ready or unready, or else when it got its node or was created.
func ReadinessChangedAt(pod *corev1.Pod) time.Time {
	since := startedAt(pod)
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodScheduled {
			since = timeutil.Later(since, c.LastTransitionTime.Time)
		}
	}
	return since
}

// Ready reports whether the pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func startedAt(pod *corev1.Pod) time.Time {
	if pod.Status.StartTime != nil {
		return pod.Status.StartTime.Time
	}
	return pod.CreationTimestamp.Time
}

func mostRestarts(pod *corev1.Pod) (most int32) {
	for c := range containerStatuses(pod) {
		most = max(most, c.RestartCount)
	}
	return most
}

func lastCrashAt(pod *corev1.Pod) (at time.Time) {
	for c := range containerStatuses(pod) {
		if last := c.LastTerminationState.Terminated; last != nil {
			at = timeutil.Later(at, last.FinishedAt.Time)
		}
	}
	return at
}

// crashReason returns why a container cannot run, or "".
func crashReason(pod *corev1.Pod) string {
	for c := range containerStatuses(pod) {
		if c.State.Waiting == nil {
			continue
		}
		switch reason := c.State.Waiting.Reason; reason {
		case crashLoop, "RunContainerError", "CreateContainerError", "CreateContainerConfigError", "ErrImagePull", "ImagePullBackOff":
			return reason
		}
	}
	return ""
}

func containerStatuses(pod *corev1.Pod) iter.Seq[*corev1.ContainerStatus] {
	return func(yield func(*corev1.ContainerStatus) bool) {
		for _, statuses := range [...][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
			for i := range statuses {
				if !yield(&statuses[i]) {
					return
				}
			}
		}
	}
}
