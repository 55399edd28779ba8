package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/health"
)

func TestWhatProtectsAPod(t *testing.T) {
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
		"Karpenter's do-not-disrupt":        {pod: newPod("a", annotation(v1.AnnotationKarpenterDoNotDisrupt, "true")), want: DoNotDisrupt},
		"Karpenter's do-not-evict":          {pod: newPod("a", annotation(v1.AnnotationKarpenterDoNotEvict, "true")), want: DoNotDisrupt},
		"do-not-disrupt set to false":       {pod: newPod("a", protect("false"))},
		"a negative duration":               {pod: newPod("a", protect("-2h"))},
		"a duration that still runs":        {pod: newPod("a", protect("90m")), want: DoNotDisrupt, until: noon.Add(30 * time.Minute)},
		"a duration that has just ended":    {pod: newPod("a", protect("1h"))},
		"a duration that has not begun":     {pod: newPod("a", protect("1s"), func(p *corev1.Pod) { p.Status.StartTime = nil }), want: DoNotDisrupt},
		"a finished pod":                    {pod: newPod("a", protect("true"), phase(corev1.PodSucceeded))},
		"a terminating pod":                 {pod: newPod("a", protect("true"), goneBy(noon))},
		"a Job on a node that cannot stay":  {pod: newPod("a", owner("Job"))},
		"a Job under protectJobs":           {policy: jobs, pod: newPod("a", owner("Job")), want: RunningJob},
		"a finished Job":                    {policy: jobs, pod: newPod("a", owner("Job"), phase(corev1.PodFailed))},
		"a Job that allows eviction":        {policy: jobs, pod: newPod("a", owner("Job"), annotation(v1.AnnotationAllowEviction, "true"))},
		"a ready pod in a rollback":         {policy: Policy{Rollback: true}, pod: newPod("a", protect("true")), want: DoNotDisrupt},
		"a pod not ready in a rollback":     {policy: Policy{Rollback: true}, pod: newPod("a", protect("true"), unready)},
		"a pod not ready at any other time": {pod: newPod("a", protect("true"), unready), want: DoNotDisrupt},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.policy.Blocker(tc.pod, nil, noon)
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
	assert.NotNil(t, NodeProtection(map[string]string{v1.AnnotationDoNotDisrupt: "30m"}, v1.ReasonDrifted))
	old := map[string]string{v1.AnnotationKarpenterDoNotConsolidate: "true"}
	assert.NotNil(t, NodeProtection(old, v1.ReasonEmpty))
	assert.Nil(t, NodeProtection(old, v1.ReasonDrifted))
}

func TestWhenAPodDisruptionBudgetBlocksAPod(t *testing.T) {
	spent := func(edit func(*policyv1.PodDisruptionBudget)) *policyv1.PodDisruptionBudget {
		pdb := newBudget("b", "a", 1, 2)
		edit(pdb)
		return pdb
	}
	deployed := func(edit func(*appsv1.DeploymentSpec)) Policy {
		d := &appsv1.Deployment{}
		edit(&d.Spec)
		return Policy{
			Deployments: map[types.NamespacedName]*appsv1.Deployment{{Namespace: "shop", Name: "a"}: d},
			VolumeClaims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{
				{Namespace: "shop", Name: "disk"}:  {Spec: corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}}},
				{Namespace: "shop", Name: "share"}: {Spec: corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}}},
			},
		}
	}
	surge := deployed(func(*appsv1.DeploymentSpec) {})
	optedOut := surge
	optedOut.SurgeSingleReplicas = new(false)
	recreated := deployed(func(d *appsv1.DeploymentSpec) { d.Strategy.Type = appsv1.RecreateDeploymentStrategyType })
	neverSurges := deployed(func(d *appsv1.DeploymentSpec) {
		d.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0))}
	})
	twoReplicas := deployed(func(d *appsv1.DeploymentSpec) { d.Replicas = new(int32(2)) })
	timing := health.TimingOf(&v1.Rollout{})
	expiry, drift := Policy{Reason: v1.ReasonExpired, Timing: timing}, Policy{Reason: v1.ReasonDrifted, Timing: timing}
	fromUnproven := Policy{Reason: v1.ReasonDrifted, Timing: timing, Unproven: true}
	crashing := func(p *corev1.Pod) {
		unready(p)
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}
	}
	withClaim := func(name string) podOption {
		return func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}}
		}
	}
	for name, tc := range map[string]struct {
		policy  Policy
		pod     *corev1.Pod
		budget  *policyv1.PodDisruptionBudget
		blocked bool
	}{
		"a budget with room":         {pod: newPod("a"), budget: newBudget("b", "a", 3, 2)},
		"a spent budget":             {pod: newPod("a"), budget: newBudget("b", "a", 2, 2), blocked: true},
		"another app's budget":       {pod: newPod("a"), budget: newBudget("b", "z", 2, 2)},
		"another namespace's budget": {pod: newPod("a"), budget: spent(func(b *policyv1.PodDisruptionBudget) { b.Namespace = "other" })},
		"no selector":                {pod: newPod("a"), budget: spent(func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector = nil })},
		"an empty selector":          {pod: newPod("a"), budget: spent(func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector = &metav1.LabelSelector{} }), blocked: true},
		"a status that is stale":     {pod: newPod("a"), budget: spent(func(b *policyv1.PodDisruptionBudget) { b.Generation, b.Status.DisruptionsAllowed = 2, 1 }), blocked: true},
		"a pending pod":              {pod: newPod("a", phase(corev1.PodPending)), budget: newBudget("b", "a", 1, 2)},
		"a pod that stays":           {pod: newPod("a", tolerates(v1.TaintDisrupted)), budget: newBudget("b", "a", 1, 2)},

		"an unhealthy pod of a healthy app":    {pod: newPod("a", unready), budget: newBudget("b", "a", 2, 2)},
		"an unhealthy pod of an unhealthy app": {pod: newPod("a", unready), budget: newBudget("b", "a", 1, 2), blocked: true},
		"an unhealthy pod of an unhealthy app under AlwaysAllow": {pod: newPod("a", unready), budget: spent(func(b *policyv1.PodDisruptionBudget) {
			b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		})},
		"an unhealthy pod of an unhealthy app in a rollback": {policy: Policy{Rollback: true}, pod: newPod("a", unready), budget: newBudget("b", "a", 1, 2)},
		"a ready pod in a rollback":                          {policy: Policy{Rollback: true}, pod: newPod("a"), budget: newBudget("b", "a", 1, 2), blocked: true},

		"a crashing pod on an expired node":       {policy: expiry, pod: newPod("a", crashing), budget: newBudget("b", "a", 0, 1), blocked: true},
		"a crashing pod on a drifted node":        {policy: drift, pod: newPod("a", crashing), budget: newBudget("b", "a", 0, 1)},
		"a slow pod on a drifted node":            {policy: drift, pod: newPod("a", unready), budget: newBudget("b", "a", 0, 1), blocked: true},
		"a slow pod on an image that never baked": {policy: fromUnproven, pod: newPod("a", unready), budget: newBudget("b", "a", 0, 1)},

		"a pod that tolerates the taint, on a node that could stay": {
			policy: expiry, pod: newPod("a", tolerates(v1.TaintDisrupted)), budget: newBudget("b", "a", 2, 2), blocked: true},
		"a DaemonSet's pod that tolerates everything": {
			policy: expiry, pod: newPod("a", owner("DaemonSet"), tolerates("")), budget: newBudget("b", "a", 2, 2), blocked: true},
		"a DaemonSet's pod under a budget that expects no pods": {
			policy: expiry, pod: newPod("a", owner("DaemonSet"), tolerates("")), budget: newBudget("b", "a", 0, 0)},

		"a single replica surges":                                  {policy: surge, pod: newPod("a"), budget: newBudget("b", "a", 1, 1)},
		"a single replica whose pool opts out":                     {policy: optedOut, pod: newPod("a"), budget: newBudget("b", "a", 1, 1), blocked: true},
		"a single replica that opts in although its pool opts out": {policy: optedOut, pod: newPod("a", annotation(v1.AnnotationSurge, "true")), budget: newBudget("b", "a", 1, 1)},
		"a single replica that opts out":                           {policy: surge, pod: newPod("a", annotation(v1.AnnotationSurge, "false")), budget: newBudget("b", "a", 1, 1), blocked: true},
		"a single replica with a volume for one node":              {policy: surge, pod: newPod("a", withClaim("disk")), budget: newBudget("b", "a", 1, 1), blocked: true},
		"a single replica with a volume for many nodes":            {policy: surge, pod: newPod("a", withClaim("share")), budget: newBudget("b", "a", 1, 1)},
		"a single replica with the Recreate strategy":              {policy: recreated, pod: newPod("a"), budget: newBudget("b", "a", 1, 1), blocked: true},
		"a single replica whose own update does not surge":         {policy: neverSurges, pod: newPod("a"), budget: newBudget("b", "a", 1, 1), blocked: true},
		"two replicas do not surge":                                {policy: twoReplicas, pod: newPod("a"), budget: newBudget("b", "a", 2, 2), blocked: true},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.policy.Blocker(tc.pod, NewBudgets([]*policyv1.PodDisruptionBudget{tc.budget}), noon)
			assert.Equal(t, tc.blocked, got != nil, "%+v", got)
		})
	}
}

func TestTwoBudgetsBlockAPodAndAreNamed(t *testing.T) {
	byExpression := newBudget("all", "", 9, 1)
	byExpression.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpExists}}}
	got := Policy{}.Blocker(newPod("web"), NewBudgets([]*policyv1.PodDisruptionBudget{newBudget("web", "web", 9, 1), byExpression}), noon)
	require.NotNil(t, got)
	assert.Contains(t, got.Message, "pod shop/web is selected by PodDisruptionBudgets shop/all and shop/web")
}
