package launchcheck_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

func TestWhenAPodCountsAsRefused(t *testing.T) {
	for name, tc := range map[string]struct {
		given   fault
		after   time.Duration
		refused bool
	}{
		"kube-scheduler still has time":   {after: 29 * time.Second},
		"kube-scheduler has had its time": {after: 31 * time.Second, refused: true},
		"kube-scheduler has a long queue": {after: time.Minute, given: func(w *world, _ ct.Machine) {
			for _, pod := range ct.Pods("burst", 500, "100") {
				w.Add(pod)
			}
		}},
		"Tenon has closed the node": {after: time.Hour, given: tainted(v1.TaintClosed)},
		"Tenon has reserved it":     {after: time.Hour, given: func(_ *world, m ct.Machine) { cluster.HeldByCordon.Apply(m.Node) }},
		"the pod is preempting another": {after: time.Hour, given: func(w *world, m ct.Machine) {
			w.pod.Status.NominatedNodeName = m.Node.Name
			running("victim", func(pod *corev1.Pod) { pod.DeletionTimestamp = &m.Node.CreationTimestamp })(w, m)
		}},
		"the pod's gang waits for another node": {after: time.Hour, given: func(w *world, _ ct.Machine) {
			w.pod.Spec.SchedulerName = "gang"
			w.Add(ct.Pod("peer", "4"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			if tc.given == nil {
				w.launch(30)
			} else {
				w.launch(30, tc.given)
			}
			s := w.Snapshot()
			plan := scheduler.Provision(s, ct.Now())
			var refusals launchcheck.RefusalTracker
			refusals.Step(s, &plan, ct.Now())
			refused, _ := refusals.Step(s, &plan, ct.Now().Add(tc.after))
			assert.Equal(t, tc.refused, len(refused) > 0)
		})
	}
}
