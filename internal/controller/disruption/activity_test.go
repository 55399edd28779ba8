package disruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestWhichPodChangesCountAsActivity(t *testing.T) {
	pod := func(uid types.UID, options ...ct.PodOption) *corev1.Pod {
		p := ct.Pod("web", "1", options...)
		p.UID = uid
		return p
	}
	now := ct.Now()
	terminating := func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: now} }
	for name, tc := range map[string]struct {
		before, after *corev1.Pod
		// storedAgo is the age of the claim's lastPodLeftAt, or 0.
		storedAgo      time.Duration
		event, written bool
	}{
		"a pod stays":              {before: pod("1"), after: pod("1")},
		"a pod arrives":            {after: pod("1"), event: true},
		"a pod leaves":             {before: pod("1"), event: true, written: true},
		"a pod begins to stop":     {before: pod("1"), after: pod("1", terminating), event: true, written: true},
		"a namesake replaces it":   {before: pod("1"), after: pod("2"), event: true, written: true},
		"a DaemonSet's pod leaves": {before: pod("1", ct.OwnedBy("DaemonSet"))},
		"soon after another":       {before: pod("1"), storedAgo: podLeftAtWriteInterval - time.Second, event: true},
		"long after another":       {before: pod("1"), storedAgo: podLeftAtWriteInterval, event: true, written: true},
	} {
		t.Run(name, func(t *testing.T) {
			with := func(p *corev1.Pod) *cluster.Snapshot {
				c := ct.New(ct.SML()...)
				m := c.Node("a", c.Pool("default"), "M", ct.ZoneA)
				if p != nil {
					c.Add(ct.Bind(p, "a"))
				}
				if tc.storedAgo > 0 {
					m.Claim.Status.LastPodLeftAt = &metav1.Time{Time: now.Add(-tc.storedAgo)}
				}
				return c.Snapshot()
			}
			var a podActivity
			assert.Empty(t, a.observe(with(tc.before), now.Add(-time.Second)))
			s := with(tc.after)
			assert.Equal(t, tc.event, a.observe(s, now)["a"].Equal(now))
			assert.Equal(t, tc.event, a.observe(s, now.Add(time.Second))["a"].Equal(now), "in the next pass")
			_, written := a.podLeftAtToStore(s.Pools[0], s.Nodes[0], now)
			assert.Equal(t, tc.written, written)
		})
	}
}
