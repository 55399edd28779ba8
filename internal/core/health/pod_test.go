package health

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// after returns a time so long after the pods of these tests started.
func after(d time.Duration) time.Time { return time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC).Add(d) }

type podOption = func(*corev1.Pod)

// newPod returns a pod that has started, and has not been Ready yet.
func newPod(options ...podOption) *corev1.Pod {
	started := metav1.NewTime(after(0))
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: started},
		Spec:       corev1.PodSpec{Containers: make([]corev1.Container, 1)},
		Status:     corev1.PodStatus{StartTime: &started, ContainerStatuses: make([]corev1.ContainerStatus, 1)},
	}
	unreadyAt(0)(pod)
	for _, option := range options {
		option(pod)
	}
	return pod
}

func readiness(status corev1.ConditionStatus, at time.Duration) podOption {
	return func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: metav1.NewTime(after(at))}}
	}
}

func readyAt(at time.Duration) podOption   { return readiness(corev1.ConditionTrue, at) }
func unreadyAt(at time.Duration) podOption { return readiness(corev1.ConditionFalse, at) }

func waiting(reason string) podOption {
	return func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: reason}
	}
}

func restarted(times int32, lastCrash time.Duration) podOption {
	return func(p *corev1.Pod) {
		c := &p.Status.ContainerStatuses[0]
		c.RestartCount = times
		c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(after(lastCrash))}
	}
}

func startingWithin(minutes int32) corev1.Container {
	return corev1.Container{StartupProbe: &corev1.Probe{PeriodSeconds: 60, FailureThreshold: minutes}}
}

func TestTimingOf(t *testing.T) {
	var chosen v1.Rollout
	chosen.Gates.Toleration = "7m"
	chosen.Gates.PodReadyTimeout = "1h"
	for name, tc := range map[string]struct {
		spec v1.Rollout
		want Timing
	}{
		"the defaults":                    {v1.Rollout{}, Timing{2 * time.Minute, 10 * time.Minute, 10 * time.Second, 5 * time.Minute}},
		"a long bake changes little":      {v1.Rollout{BakeTime: "3h"}, Timing{2 * time.Minute, 10 * time.Minute, 10 * time.Second, 6 * time.Minute}},
		"a short bake is not outlasted":   {v1.Rollout{BakeTime: "30s"}, Timing{30 * time.Second, 10 * time.Minute, 3 * time.Second, 30 * time.Second}},
		"no bake still tolerates a crash": {v1.Rollout{BakeTime: "0s"}, Timing{10 * time.Second, 10 * time.Minute, 0, 0}},
		"the user's times are taken":      {chosen, Timing{7 * time.Minute, time.Hour, 10 * time.Second, 5 * time.Minute}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, TimingOf(&tc.spec)) })
	}
}

func TestAPodFailsWhenItHasHadItsTime(t *testing.T) {
	const minute = time.Minute
	slow := func(p *corev1.Pod) { p.Spec.Containers[0] = startingWithin(20) }
	inInit := func(p *corev1.Pod) {
		p.Status.InitContainerStatuses = p.Status.ContainerStatuses
		p.Status.ContainerStatuses = nil
	}
	for name, tc := range map[string]struct {
		pod     *corev1.Pod
		failsAt time.Duration
		crashes bool
	}{
		"a pod that is never Ready has the timeout":                   {newPod(), 10 * minute, false},
		"creating a container is no crash":                            {newPod(waiting("ContainerCreating")), 10 * minute, false},
		"probes add the time that they declare":                       {newPod(slow), 30 * minute, false},
		"the timeout counts from the loss of readiness":               {newPod(unreadyAt(time.Hour)), 70 * minute, false},
		"a crash has the toleration":                                  {newPod(waiting(crashLoop)), 2 * minute, true},
		"probes add nothing to the toleration":                        {newPod(slow, waiting(crashLoop)), 2 * minute, true},
		"an image that cannot be pulled is a crash":                   {newPod(waiting("ImagePullBackOff")), 2 * minute, true},
		"an init container's crash counts":                            {newPod(waiting(crashLoop), inInit), 2 * minute, true},
		"an old pod's first crash has the toleration":                 {newPod(unreadyAt(time.Hour), waiting(crashLoop), restarted(1, time.Hour)), 62 * minute, true},
		"a pod with a few restarts in a long life has the toleration": {newPod(unreadyAt(24*time.Hour), waiting(crashLoop), restarted(3, 24*time.Hour)), 24*time.Hour + 2*minute, true},
		"a slow start is not time spent crashing":                     {newPod(slow, waiting(crashLoop), restarted(1, 15*minute)), 17 * minute, true},
		"being Ready between crashes gains no more time":              {newPod(unreadyAt(minute), waiting(crashLoop), restarted(3, minute)), 2 * minute, true},
	} {
		t.Run(name, func(t *testing.T) {
			timing, deadline := TimingOf(&v1.Rollout{}), after(tc.failsAt)
			before := timing.Pod(tc.pod, deadline.Add(-time.Second))
			assert.Equal(t, Suspect, before.State)
			assert.Equal(t, deadline, before.Due)

			then := timing.Pod(tc.pod, deadline)
			assert.Equal(t, Failed, then.State)
			assert.Equal(t, tc.crashes, then.Crashes)
			assert.NotEmpty(t, then.Trouble)
		})
	}
}

func TestAPodThatHasNotFailed(t *testing.T) {
	for name, tc := range map[string]struct {
		pod  *corev1.Pod
		at   time.Duration
		want PodState
	}{
		"a new pod is starting":                  {newPod(), time.Minute, Starting},
		"a Ready pod is well":                    {newPod(readyAt(0)), 0, Well},
		"one restart is forgiven":                {newPod(readyAt(time.Minute), restarted(1, 0)), time.Minute, Well},
		"a pod that keeps restarting is suspect": {newPod(readyAt(time.Minute), restarted(3, 0)), 2 * time.Minute, Suspect},
		"a pod that stays Ready is well again":   {newPod(readyAt(time.Minute), restarted(3, 0)), 3 * time.Minute, Well},
	} {
		t.Run(name, func(t *testing.T) {
			got := TimingOf(&v1.Rollout{}).Pod(tc.pod, after(tc.at))
			assert.Equal(t, tc.want, got.State)
			assert.Equal(t, tc.want == Suspect, got.Troubled())
		})
	}
}

func TestAfterAnOutageAPodHasTheSameChanceAsTheOthers(t *testing.T) {
	const outageEnd = time.Hour
	backingOff := newPod(waiting(crashLoop), restarted(9, outageEnd-time.Second))
	for name, tc := range map[string]struct {
		pod   *corev1.Pod
		since time.Duration
		want  PodState
	}{
		"an unready pod has the toleration":            {newPod(), time.Minute, Suspect},
		"an unready pod fails after the toleration":    {newPod(), 2 * time.Minute, Failed},
		"a crashing pod has its back-off too":          {backingOff, 6 * time.Minute, Suspect},
		"a crashing pod fails after its back-off":      {backingOff, 7 * time.Minute, Failed},
		"a pod that crashed again has had its chance":  {newPod(waiting(crashLoop), restarted(9, outageEnd+time.Second)), time.Minute, Failed},
		"a pod that starts again has its time":         {newPod(restarted(9, outageEnd-time.Second)), 14 * time.Minute, Suspect},
		"a pod that starts again fails after its time": {newPod(restarted(9, outageEnd-time.Second)), 15 * time.Minute, Failed},
		"a pod that recovered is well":                 {newPod(readyAt(outageEnd)), time.Minute, Well},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.want, TimingOf(&v1.Rollout{}).PodSince(tc.pod, after(outageEnd), after(outageEnd+tc.since)).State)
		})
	}
}

func TestDeclaredStartTime(t *testing.T) {
	type containers = []corev1.Container
	both := corev1.Container{
		StartupProbe:   &corev1.Probe{InitialDelaySeconds: 30, PeriodSeconds: 10, FailureThreshold: 6},
		ReadinessProbe: &corev1.Probe{InitialDelaySeconds: 20, PeriodSeconds: 5, SuccessThreshold: 2, FailureThreshold: 100},
	}
	endless := corev1.Container{StartupProbe: &corev1.Probe{PeriodSeconds: math.MaxInt32, FailureThreshold: math.MaxInt32}}
	for name, tc := range map[string]struct {
		sidecars, main containers
		want           time.Duration
	}{
		"no probe declares nothing":        {main: containers{{}}},
		"readiness follows startup":        {main: containers{both}, want: 2 * time.Minute},
		"containers start side by side":    {main: containers{startingWithin(5), startingWithin(3)}, want: 5 * time.Minute},
		"sidecars start one after another": {containers{startingWithin(1), startingWithin(2)}, containers{startingWithin(5)}, 8 * time.Minute},
		"a huge threshold is a week":       {main: containers{endless}, want: 7 * 24 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.want, DeclaredStartTime(&corev1.Pod{Spec: corev1.PodSpec{InitContainers: tc.sidecars, Containers: tc.main}}))
		})
	}
}

func TestHasBeenReady(t *testing.T) {
	assert.False(t, HasBeenReady(&corev1.Pod{}), "it has no node")
	assert.False(t, HasBeenReady(newPod(unreadyAt(time.Second))), "the kubelet's first report")
	assert.True(t, HasBeenReady(newPod(readyAt(0))))
	assert.True(t, HasBeenReady(newPod(unreadyAt(time.Minute))))
}
