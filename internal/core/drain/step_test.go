package drain

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func describe(s Step) []string {
	var lines []string
	for _, pod := range s.Evict {
		lines = append(lines, "evict "+pod.Name)
	}
	for _, d := range s.Delete {
		lines = append(lines, fmt.Sprintf("delete %s in %s", d.Pod.Name, d.Grace))
	}
	for _, h := range slices.Concat(s.Refused, s.Protected) {
		lines = append(lines, h.Kind+" "+h.Pod.Name)
	}
	for _, pod := range s.Terminating {
		lines = append(lines, "await "+pod.Name)
	}
	return lines
}

func TestWhatADrainDoesNext(t *testing.T) {
	type pods = []*corev1.Pod
	protected := annotation(v1.AnnotationDoNotDisrupt, "true")
	daemon := owner("DaemonSet")
	important := func(p *corev1.Pod) { p.Spec.Priority = new(int32(100)) }
	large := func(p *corev1.Pod) {
		p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("2")}}}}
	}
	justCreated := func(p *corev1.Pod) { p.CreationTimestamp.Time = noon }
	for name, tc := range map[string]struct {
		drain Drain
		want  []string
		next  time.Duration
	}{
		"an empty node is done": {},
		"ordinary pods go first, lowest priority first": {
			drain: Drain{Pods: pods{newPod("dns", critical), newPod("logs", daemon), newPod("a", important), newPod("b")}},
			want:  []string{"evict b", "evict a"}},
		"large pods go before small ones": {
			drain: Drain{Pods: pods{newPod("a"), newPod("b", large)}}, want: []string{"evict b", "evict a"}},
		"a tier waits for the one before to be gone": {
			drain: Drain{Pods: pods{newPod("logs", daemon), newPod("a", goneBy(noon))}}, want: []string{"await a"}, next: time.Minute},
		"a stuck pod is not waited for": {
			drain: Drain{Pods: pods{newPod("logs", daemon), newPod("a", goneBy(noon.Add(-time.Minute)))}}, want: []string{"evict logs"}},
		"critical DaemonSets go last": {
			drain: Drain{Pods: pods{newPod("cni", critical, daemon), newPod("dns", critical)}}, want: []string{"evict dns"}},
		"static, finished and tolerating pods stay": {drain: Drain{Pods: pods{
			newPod("static", annotation(corev1.MirrorPodAnnotationKey, "x")), newPod("job", phase(corev1.PodSucceeded)),
			newPod("csi", daemon, tolerates("")), newPod("agent", tolerates(v1.TaintKarpenterDisrupted))}}},
		"a pod that tolerates everything is evicted once": {
			drain: Drain{Pods: pods{newPod("old", tolerates("")), newPod("new", tolerates(""), justCreated)}}, want: []string{"evict old"}},
		"a protected pod that stays still holds the node": {
			drain: Drain{Pods: pods{newPod("agent", tolerates(v1.TaintDisrupted), protected)}}, want: []string{"DoNotDisrupt agent"}},
		"budgets and annotations hold their own pods only": {
			drain: Drain{Pods: pods{newPod("a"), newPod("db"), newPod("c", protected)}},
			want:  []string{"evict a", "PodDisruptionBudget db", "DoNotDisrupt c"}},
		"timed protection is looked at again": {
			drain: Drain{Pods: pods{newPod("a", annotation(v1.AnnotationDoNotDisrupt, "61m"))}}, want: []string{"DoNotDisrupt a"}, next: time.Minute},
		"a far deadline changes nothing yet": {
			drain: Drain{Pods: pods{newPod("db")}, Deadline: noon.Add(2 * time.Minute)}, want: []string{"PodDisruptionBudget db"}, next: 90 * time.Second},
		"a near deadline overrides budgets, annotations and tiers": {
			drain: Drain{Pods: pods{newPod("db"), newPod("dns", critical, protected)}, Deadline: noon.Add(20 * time.Second)},
			want:  []string{"delete db in 20s", "delete dns in 20s"}},
		"a missed deadline never deletes without grace": {
			drain: Drain{Pods: pods{newPod("db")}, Deadline: noon.Add(-time.Hour)}, want: []string{"delete db in 1s"}},
		"force keeps the order and the grace period": {
			drain: Drain{Pods: pods{newPod("db", protected), newPod("dns", critical)}, Force: true}, want: []string{"delete db in 30s"}},
		"a rollback deletes what is not ready": {
			drain: Drain{Pods: pods{newPod("db"), newPod("b", unready)}, Policy: Policy{Rollback: true}},
			want:  []string{"delete b in 30s", "PodDisruptionBudget db"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.drain.StartedAt = noon
			tc.drain.Budgets = NewBudgets([]*policyv1.PodDisruptionBudget{newBudget("db", "db", 2, 2)})
			step := tc.drain.Step(noon)
			assert.Equal(t, tc.want, describe(step))
			assert.Equal(t, tc.want == nil, step.Done)
			if tc.next == 0 {
				assert.Zero(t, step.Next)
			} else {
				assert.Equal(t, noon.Add(tc.next), step.Next)
			}
		})
	}
}

// Followed from one Next to the next, a drain with a deadline gives every pod its
// grace period, overrides nothing early, and ends in time.
func TestDrainWithADeadline(t *testing.T) {
	options := []podOption{critical, unready, owner("DaemonSet"), tolerates(""), annotation(v1.AnnotationDoNotDisrupt, "true"), annotation(v1.AnnotationDoNotDisrupt, "62m")}
	rapid.Check(t, func(t *rapid.T) {
		d := Drain{StartedAt: noon, Deadline: noon.Add(10 * time.Minute), Budgets: NewBudgets([]*policyv1.PodDisruptionBudget{newBudget("db", "0", 1, 2)})}
		for i := range rapid.IntRange(1, 8).Draw(t, "pods") {
			pod := newPod(fmt.Sprint(i), rapid.SliceOfN(rapid.SampledFrom(options), 0, 3).Draw(t, "options")...)
			pod.Spec.TerminationGracePeriodSeconds = new(rapid.Int64Range(1, 300).Draw(t, "grace"))
			d.Pods = append(d.Pods, pod)
		}
		for now := noon; ; {
			d.Pods = slices.DeleteFunc(d.Pods, func(p *corev1.Pod) bool { return p.DeletionTimestamp != nil && !p.DeletionTimestamp.After(now) })
			step := d.Step(now)
			if step.Done {
				return
			}
			for _, pod := range step.Evict {
				require.Nil(t, d.Blocker(pod, d.Budgets, now))
				goneBy(now.Add(GracePeriod(pod)))(pod)
			}
			for _, deletion := range step.Delete {
				require.Equal(t, GracePeriod(deletion.Pod), deletion.Grace)
				require.Equal(t, d.Deadline, now.Add(deletion.Grace))
				goneBy(d.Deadline)(deletion.Pod)
			}
			for _, pod := range d.Pods {
				if pod.DeletionTimestamp != nil {
					step.checkAgainAt(pod.DeletionTimestamp.Time)
				}
			}
			require.True(t, step.Next.After(now), "the drain is stuck")
			require.False(t, step.Next.After(d.Deadline), "the drain overran its deadline")
			now = step.Next
		}
	})
}
