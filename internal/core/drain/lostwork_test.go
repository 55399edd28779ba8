package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/health"
)

func bare(p *corev1.Pod)          { p.OwnerReferences = nil }
func neverRestarts(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever }

func coreOwner(kind string) podOption {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: kind, Controller: new(true)}}
	}
}

func kindOf(o *Blocker) string {
	if o == nil {
		return ""
	}
	return o.Kind
}

func TestWhatAVoluntaryMoveMayNotEvict(t *testing.T) {
	safe := func(value string) podOption { return annotation(v1.AnnotationSafeToEvict, value) }
	allow := func(value string) podOption { return annotation(v1.AnnotationAllowEviction, value) }
	for name, tc := range map[string]struct {
		pod  *corev1.Pod
		want string
	}{
		"a bare pod":                       {newPod("a", bare), NoController},
		"a bare pod that is not Ready":     {newPod("a", bare, unready), NoController},
		"an owner that is no controller":   {newPod("a", func(p *corev1.Pod) { p.OwnerReferences[0].Controller = nil }), NoController},
		"a pod of a ConfigMap":             {newPod("a", coreOwner("ConfigMap")), NoController},
		"a pod of a ReplicationController": {newPod("a", coreOwner("ReplicationController")), ""},
		"a static pod":                     {newPod("a", coreOwner("Node"), neverRestarts), ""},
		"a pod of an operator":             {newPod("a", owner("StrimziPodSet")), ""},
		"a superseded pod":                 {newPod("a", bare, annotation(v1.AnnotationSuperseded, "{}")), ""},
		"a Job":                            {newPod("a", owner("Job")), RunningJob},
		"a step of a workflow":             {newPod("a", owner("Workflow"), neverRestarts), RunningJob},
		"a bare pod that allows eviction":  {newPod("a", bare, allow("true")), ""},
		"a misspelt allow-eviction":        {newPod("a", bare, allow("True")), NoController},
		"a bare pod that is safe to evict": {newPod("a", bare, safe("true")), ""},
		"a Job that is safe to evict":      {newPod("a", owner("Job"), safe("true")), ""},
		"not safe to evict":                {newPod("a", safe("false")), DoNotDisrupt},
		"safe to evict, misspelt":          {newPod("a", safe("True")), DoNotDisrupt},
		"a daemon not safe to evict":       {newPod("a", owner("DaemonSet"), safe("false")), ""},
	} {
		t.Run(name, func(t *testing.T) {
			for _, reason := range []v1.DisruptionReason{v1.ReasonEmpty, v1.ReasonUnderutilized, v1.ReasonDrifted, v1.ReasonExpired, v1.ReasonPoolDeleted} {
				policy := Policy{Reason: reason, Timing: health.TimingOf(&v1.Rollout{})}
				assert.Equal(t, tc.want, kindOf(policy.Protection(tc.pod, noon)), reason)
			}
			assert.Nil(t, Policy{Reason: v1.ReasonMaxLifetime}.Protection(tc.pod, noon), "a node that cannot stay does not wait")
		})
	}
}

func TestARollbackEndsOnlyTheJobsThatCannotRun(t *testing.T) {
	in := func(state corev1.ContainerState) podOption {
		return func(p *corev1.Pod) { p.Status.ContainerStatuses = []corev1.ContainerStatus{{State: state}} }
	}
	running := in(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	stuck := in(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}})
	rollback := Policy{Reason: v1.ReasonDrifted, Rollback: true, Timing: health.TimingOf(&v1.Rollout{})}
	step := Drain{Policy: rollback, Pods: []*corev1.Pod{
		newPod("bare", bare, unready, stuck), newPod("stuck", owner("Job"), unready, stuck), newPod("working", owner("Job"), unready, running),
	}}.Step(noon)

	var deleted, protected []string
	for _, d := range step.Delete {
		deleted = append(deleted, d.Pod.Name)
	}
	for _, h := range step.Protected {
		protected = append(protected, h.Pod.Name)
	}
	assert.Equal(t, []string{"stuck"}, deleted)
	assert.Equal(t, []string{"bare", "working"}, protected)
}

func TestAProtectionThatCannotBeReadProtects(t *testing.T) {
	policy := Policy{Reason: v1.ReasonEmpty}
	for _, value := range []string{"True", "yes", "1d", "", "False"} {
		for _, p := range podProtections() {
			pod := newPod("a", annotation(p.key, value))
			assert.Equal(t, DoNotDisrupt, kindOf(policy.Protection(pod, noon)), "%s: %s", p.key, value)
			if complaints := UnreadableOnPod(pod); assert.Len(t, complaints, 1) {
				assert.Contains(t, complaints[0], p.key+`: "`+value+`"`)
			}
		}
		for _, p := range nodeProtections() {
			annotations := map[string]string{p.key: value}
			assert.NotNil(t, NodeProtection(annotations, v1.ReasonEmpty), "%s: %s", p.key, value)
			assert.Len(t, UnreadableOnNode(annotations), 1)
		}
	}
	assert.Empty(t, UnreadableOnPod(newPod("a", annotation(v1.AnnotationDoNotDisrupt, "30m"), annotation(v1.AnnotationSafeToEvict, "true"))))
	assert.NotNil(t, NodeProtection(map[string]string{v1.AnnotationScaleDownDisabled: "true"}, v1.ReasonDrifted))
	assert.Nil(t, NodeProtection(map[string]string{v1.AnnotationScaleDownDisabled: "false"}, v1.ReasonEmpty))
}
