package provisioning

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// closesAfter feeds a batcher pods at a steady gap, and returns when it first lets a plan be made.
func closesAfter(pods int, gap time.Duration) time.Duration {
	var b batcher
	var pending []*cluster.Pod
	all := clustertest.Pods("web", pods, "1")
	for elapsed := time.Duration(0); ; elapsed += 10 * time.Millisecond {
		if i := len(pending); i < pods && elapsed >= time.Duration(i)*gap {
			all[i].UID = types.UID(all[i].Name)
			pending = append(pending, cluster.NewPod(all[i]))
		}
		if left, _ := b.observe(pending, clustertest.Now().Add(elapsed)); left == 0 {
			return elapsed
		}
	}
}

func TestWhenABatchEnds(t *testing.T) {
	for name, tc := range map[string]struct {
		pods      int
		gap, want time.Duration
	}{
		"nothing pending":             {0, 0, 0},
		"a lone pod":                  {1, 0, 150 * time.Millisecond},
		"a burst is waited out whole": {101, 50 * time.Millisecond, 6 * time.Second},
		"an endless stream is cut":    {1000, 50 * time.Millisecond, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, closesAfter(tc.pods, tc.gap)) })
	}
}

func TestAPodThatStaysPendingStartsOneBatch(t *testing.T) {
	var b batcher
	pending, now := []*cluster.Pod{cluster.NewPod(clustertest.Pod("big", "300"))}, clustertest.Now()
	left, arrived := b.observe(pending, now)
	assert.True(t, arrived && left > 0)
	left, arrived = b.observe(pending, now.Add(time.Second))
	assert.True(t, arrived && left == 0)
	_, arrived = b.observe([]*cluster.Pod{cluster.NewPod(pending[0].Pod)}, now.Add(2*time.Second))
	assert.False(t, arrived)
}

func TestCountChanges(t *testing.T) {
	pod := func(name string, uid types.UID, tried bool) *cluster.Pod {
		p := clustertest.Pod(name, "1")
		p.UID = uid
		if !tried {
			p.Status.Conditions = nil
		}
		return cluster.NewPod(p)
	}
	same := pod("b", "2", true)
	before := []*cluster.Pod{pod("a", "1", true), same, pod("d", "3", false), pod("e", "4", true), pod("f", "5", true)}
	after := []*cluster.Pod{same, pod("c", "6", false), pod("d", "3", true), pod("e", "7", true), pod("f", "5", true)}
	created, unschedulable := countChanges(before, after)
	assert.Equal(t, 2, created, "c, and e under another UID")
	assert.Equal(t, 2, unschedulable, "d and e")
}

func TestPodsThatJoinABacklogAreGatheredToo(t *testing.T) {
	for age, want := range map[time.Duration]bool{time.Second: false, time.Minute: true} {
		pod := clustertest.Pod("web", "1", clustertest.Queued(age))
		_, arrived := new(batcher).observe([]*cluster.Pod{cluster.NewPod(pod)}, clustertest.Now())
		assert.Equal(t, want, arrived, age)
	}
}
