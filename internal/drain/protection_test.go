package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestProtection(t *testing.T) {
	protect := func(value string) podOption { return annotation(v1.AnnotationDoNotDisrupt, value) }
	jobs := Policy{Drain: v1.Drain{ProtectJobs: true}}
	for name, tc := range map[string]struct {
		policy Policy
		pod    *corev1.Pod
		want   string
		until  time.Time
	}{
		"a plain pod":                       {pod: newPod("a")},
		"do-not-disrupt":                    {pod: newPod("a", protect("true")), want: DoNotDisrupt},
		"Karpenter's spelling":              {pod: newPod("a", annotation(v1.AnnotationKarpenterDoNotDisrupt, "true")), want: DoNotDisrupt},
		"the older spelling":                {pod: newPod("a", annotation(v1.AnnotationKarpenterDoNotEvict, "true")), want: DoNotDisrupt},
		"false":                             {pod: newPod("a", protect("false"))},
		"a negative duration":               {pod: newPod("a", protect("-2h"))},
		"a duration that still runs":        {pod: newPod("a", protect("90m")), want: DoNotDisrupt, until: noon.Add(30 * time.Minute)},
		"a duration that has just ended":    {pod: newPod("a", protect("1h"))},
		"a duration that has not begun":     {pod: newPod("a", protect("1s"), func(p *corev1.Pod) { p.Status.StartTime = nil }), want: DoNotDisrupt},
		"a finished pod":                    {pod: newPod("a", protect("true"), phase(corev1.PodSucceeded))},
		"a terminating pod":                 {pod: newPod("a", protect("true"), goneBy(noon))},
		"a Job by default":                  {pod: newPod("a", owner("Job"))},
		"a Job under protectJobs":           {policy: jobs, pod: newPod("a", owner("Job")), want: RunningJob},
		"a finished Job":                    {policy: jobs, pod: newPod("a", owner("Job"), phase(corev1.PodFailed))},
		"a Job that allows eviction":        {policy: jobs, pod: newPod("a", owner("Job"), annotation(v1.AnnotationAllowEviction, "true"))},
		"a ready pod in a rollback":         {policy: Policy{Rollback: true}, pod: newPod("a", protect("true")), want: DoNotDisrupt},
		"a pod not ready in a rollback":     {policy: Policy{Rollback: true}, pod: newPod("a", protect("true"), unready)},
		"a pod not ready at any other time": {pod: newPod("a", protect("true"), unready), want: DoNotDisrupt},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.policy.Obstacle(tc.pod, nil, noon)
			if tc.want == "" {
				assert.Nil(t, got)
				return
			}
			require.NotNil(t, got)
			assert.Equal(t, tc.want, got.Kind)
			assert.Equal(t, tc.until, got.Until)
			assert.Contains(t, got.Message, "shop/a")
		})
	}
}

func TestNodeProtection(t *testing.T) {
	assert.NotNil(t, NodeProtection(map[string]string{v1.AnnotationKarpenterDoNotDisrupt: "true"}, v1.ReasonDrifted))
	assert.Nil(t, NodeProtection(map[string]string{v1.AnnotationDoNotDisrupt: "30m"}, v1.ReasonDrifted))
	old := map[string]string{v1.AnnotationKarpenterDoNotConsolidate: "true"}
	assert.NotNil(t, NodeProtection(old, v1.ReasonEmpty))
	assert.Nil(t, NodeProtection(old, v1.ReasonDrifted))
}

func TestBudgets(t *testing.T) {
	spent := func(edit func(*policyv1.PodDisruptionBudget)) *policyv1.PodDisruptionBudget {
		pdb := newBudget("b", "a", 1, 2)
		edit(pdb)
		return pdb
	}
	surge := Policy{Drain: v1.Drain{SurgeSingleReplicas: true}}
	withClaim := func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}
	}
	for name, tc := range map[string]struct {
		policy  Policy
		pod     *corev1.Pod
		budget  *policyv1.PodDisruptionBudget
		blocked bool
	}{
		"a budget with room":     {pod: newPod("a"), budget: newBudget("b", "a", 3, 2)},
		"a spent budget":         {pod: newPod("a"), budget: newBudget("b", "a", 2, 2), blocked: true},
		"another app's budget":   {pod: newPod("a"), budget: newBudget("b", "z", 2, 2)},
		"another namespace's":    {pod: newPod("a"), budget: spent(func(b *policyv1.PodDisruptionBudget) { b.Namespace = "other" })},
		"no selector":            {pod: newPod("a"), budget: spent(func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector = nil })},
		"an empty selector":      {pod: newPod("a"), budget: spent(func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector = &metav1.LabelSelector{} }), blocked: true},
		"a status that is stale": {pod: newPod("a"), budget: spent(func(b *policyv1.PodDisruptionBudget) { b.Generation, b.Status.DisruptionsAllowed = 2, 1 }), blocked: true},
		"a pending pod":          {pod: newPod("a", phase(corev1.PodPending)), budget: newBudget("b", "a", 1, 2)},
		"a pod that stays":       {pod: newPod("a", tolerates(v1.TaintDisrupted)), budget: newBudget("b", "a", 1, 2)},

		"an unhealthy pod of a healthy app":    {pod: newPod("a", unready), budget: newBudget("b", "a", 2, 2)},
		"an unhealthy pod of an unhealthy app": {pod: newPod("a", unready), budget: newBudget("b", "a", 1, 2), blocked: true},
		"the same under AlwaysAllow": {pod: newPod("a", unready), budget: spent(func(b *policyv1.PodDisruptionBudget) {
			b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		})},
		"the same in a rollback":    {policy: Policy{Rollback: true}, pod: newPod("a", unready), budget: newBudget("b", "a", 1, 2)},
		"a ready pod in a rollback": {policy: Policy{Rollback: true}, pod: newPod("a"), budget: newBudget("b", "a", 1, 2), blocked: true},

		"a single replica":          {pod: newPod("a"), budget: newBudget("b", "a", 1, 1), blocked: true},
		"one whose pool surges":     {policy: surge, pod: newPod("a"), budget: newBudget("b", "a", 1, 1)},
		"one that opts in":          {pod: newPod("a", annotation(v1.AnnotationSurge, "true")), budget: newBudget("b", "a", 1, 1)},
		"one that opts out":         {policy: surge, pod: newPod("a", annotation(v1.AnnotationSurge, "false")), budget: newBudget("b", "a", 1, 1), blocked: true},
		"one with a volume":         {policy: surge, pod: newPod("a", withClaim), budget: newBudget("b", "a", 1, 1), blocked: true},
		"two replicas do not surge": {policy: surge, pod: newPod("a"), budget: newBudget("b", "a", 2, 2), blocked: true},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.policy.Obstacle(tc.pod, NewBudgets([]*policyv1.PodDisruptionBudget{tc.budget}), noon)
			assert.Equal(t, tc.blocked, got != nil, "%+v", got)
		})
	}
}

func TestTwoBudgetsBlockAPodAndAreNamed(t *testing.T) {
	byExpression := newBudget("all", "", 9, 1)
	byExpression.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpExists}}}
	got := Policy{}.Obstacle(newPod("web"), NewBudgets([]*policyv1.PodDisruptionBudget{newBudget("web", "web", 9, 1), byExpression}), noon)
	require.NotNil(t, got)
	assert.Contains(t, got.Message, "pod shop/web is selected by PodDisruptionBudgets shop/all and shop/web")
}
