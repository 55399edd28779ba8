package termination

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	testingclock "k8s.io/utils/clock/testing"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestControllerLeavesItsOwnNodeLast(t *testing.T) {
	const noOtherNode, last = "no other node can run the controller yet", "the node runs the controller, so it goes last"
	for name, tc := range map[string]struct {
		work, closing, sibling bool
		evict                  []string
		waiting                string
		done                   bool
	}{
		"ordinary pods go first":                             {work: true, sibling: true, evict: []string{"web"}},
		"the controller moves to a ready node":               {sibling: true, evict: []string{"tenon"}},
		"the controller waits for a node to be launched":     {waiting: noOtherNode},
		"the controller outlives the rest of a closing pool": {closing: true, sibling: true, waiting: last},
		"the last node ends with the controller on it":       {closing: true, done: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			pool := c.Pool("default")
			pods := []*corev1.Pod{ct.Pod("tenon", "500m"), ct.Pod("cni", "10m", ct.OwnedBy("DaemonSet"))}
			if tc.work {
				pods = append(pods, ct.Pod("web", "100m"))
			}
			c.Node("own", pool, "S", ct.ZoneA, pods...).Claim.Status.Departure = &v1.Departure{Reason: v1.ReasonDeleted, Phase: v1.PhaseDraining}
			if tc.sibling {
				c.Node("sibling", pool, "S", ct.ZoneA)
			}
			if tc.closing {
				pool.DeletionTimestamp = new(metav1.NewTime(ct.Now()))
			}
			r := &Reconciler{Clock: testingclock.NewFakeClock(ct.Now()), ownPodName: "tenon"}
			p := r.newPass(c.Snapshot())
			n := p.snapshot.Node("own")
			d := p.drainOf(n)

			assert.Equal(t, tc.waiting, p.withholdOwnPod(n, &d))

			step := d.Step(p.now)
			var evict []string
			for _, pod := range step.Evict {
				evict = append(evict, pod.Name)
			}
			assert.Equal(t, tc.evict, evict)
			assert.Equal(t, tc.done, step.Done && tc.waiting == "")
		})
	}
}
