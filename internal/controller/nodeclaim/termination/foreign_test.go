package termination

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	testingclock "k8s.io/utils/clock/testing"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

func TestADrainOfKarpentersNodeEndsWhenTheMigrationStopsRenewingIt(t *testing.T) {
	c := ct.New()
	pool := c.Pool("default")
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "theirs"},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	departure := &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseDraining, DrainStartedAt: new(metav1.NewTime(ct.Now()))}
	cluster.ForeignDeparture{Pool: pool.Name, WantedUntil: ct.Now().Add(time.Minute), Departure: departure}.Store(node)
	c.Add(node, ct.Bind(ct.Pod("web", "100m"), node.Name))
	stepAfter := func(elapsed time.Duration) step {
		r := &Reconciler{Clock: testingclock.NewFakeClock(ct.Now().Add(elapsed))}
		p := r.newPass(c.Snapshot().WithForeignDepartures())
		p.planDrains()
		return next(p.observeNode(p.snapshot.Node(node.Name)))
	}

	assert.Equal(t, evict, stepAfter(59*time.Second).do)
	lapsed := stepAfter(time.Minute)
	require.Equal(t, abandon, lapsed.do)
	assert.Equal(t, "the migration has stopped", lapsed.abortReason.message)
}

// A foreign node's placeholder claim has the UID of its Node.
func TestClosingAForeignNodeDoesNotSilenceItsDrainBlockedEvent(t *testing.T) {
	c := ct.New()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "theirs", UID: "theirs"}}
	departure := &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseDraining, DrainStartedAt: new(metav1.NewTime(ct.Now()))}
	cluster.ForeignDeparture{Pool: c.Pool("default").Name, WantedUntil: ct.Now().Add(time.Hour), Departure: departure}.Store(node)
	c.Add(node)
	recorder := events.NewFakeRecorder(10)
	r := &Reconciler{Clock: testingclock.NewFakeClock(ct.Now().Add(time.Minute)), Claims: &claims.Manager{Events: recorder}}
	p := r.newPass(c.Snapshot().WithForeignDepartures())
	p.planDrains()
	n := p.snapshot.Node(node.Name)
	p.moveTracker.ToClose().Insert(n)
	p.syncClosedTaints(t.Context())

	p.warnIfBlocked(n, []drain.BlockedPod{{Blocker: drain.Blocker{Message: "a budget refuses"}}})

	require.NotEmpty(t, recorder.Events)
	assert.Equal(t, "Warning DrainBlocked a budget refuses", <-recorder.Events)
}
