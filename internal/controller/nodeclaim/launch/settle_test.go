package launch

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// fakeEC2 answers as it is told to, and notes what it was asked.
type fakeEC2 struct {
	answer    fleet.Result
	answerErr error
	tagged    []instances.Instance

	mu         sync.Mutex
	calls      int
	terminated []string
}

func (f *fakeEC2) Launch(context.Context, fleet.Request) (fleet.Result, error) {
	f.calls++
	return f.answer, f.answerErr
}

func (f *fakeEC2) OfLaunch(context.Context, string) ([]instances.Instance, error) {
	return f.tagged, nil
}

func (f *fakeEC2) Terminate(_ context.Context, id string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.terminated = append(f.terminated, id)
	return nil
}

func ec2Instances(ids ...string) (all []instances.Instance) {
	for _, id := range ids {
		all = append(all, instances.Instance{ID: id, Type: "m5.large", Zone: "us-east-1a", CapacityType: v1.CapacityOnDemand})
	}
	return all
}

// fixture is a launcher with one open launch.
type fixture struct {
	*Reconciler
	t      *testing.T
	ec2    *fakeEC2
	clock  *clocktesting.FakeClock
	events *events.FakeRecorder
	record record
}

func newFixture(t *testing.T, claimNames ...string) *fixture {
	builder := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithStatusSubresource(&v1.NodeClaim{})
	for _, name := range claimNames {
		builder.WithObjects(&v1.NodeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{v1.Finalizer}},
			Spec:       v1.NodeClaimSpec{NodePool: "main"},
		})
	}
	c := builder.Build()
	f := &fixture{t: t, ec2: &fakeEC2{}, clock: clocktesting.NewFakeClock(time.Now()), events: events.NewFakeRecorder(100)}
	clusterState := state.New(nil, f.clock)
	patcher := kube.NewPatcher(c)
	f.Reconciler = &Reconciler{
		Client: c, APIReader: c, Patcher: patcher, State: clusterState, Events: f.events, Clock: f.clock,
		Claims: &claims.Manager{Client: c, Patcher: patcher, State: clusterState, Events: f.events, Clock: f.clock},
		Fleet:  f.ec2, Instances: f.ec2, Subnets: fleet.NewSubnets(nil),
	}
	f.init(loop.Metrics{Registerer: prometheus.NewRegistry()})

	f.record = record{
		Request: fleet.Request{Token: "token", Count: int32(len(claimNames)), CapacityType: v1.CapacityOnDemand},
		Claims:  claimNames, OpenedAt: metav1.NewTime(f.clock.Now()),
	}
	ledger, err := f.refreshLedger(t.Context())
	require.NoError(t, err)
	require.NoError(t, ledger.open(t.Context(), c, f.record))
	return f
}

func (f *fixture) claim(name string) *v1.NodeClaim {
	claim := &v1.NodeClaim{}
	require.NoError(f.t, f.Client.Get(f.t.Context(), client.ObjectKey{Name: name}, claim))
	return claim
}

// outcomes returns, for each claim of the launch that exists, its instance, why it waits, "failed" or "free".
func (f *fixture) outcomes() string {
	var list v1.NodeClaimList
	require.NoError(f.t, f.Client.List(f.t.Context(), &list))
	var all []string
	for _, claim := range list.Items {
		outcome := "free"
		switch {
		case claim.Status.Instance != nil:
			outcome = claim.Status.Instance.ID
		case claim.Status.Departure != nil:
			outcome = "failed"
		case waitingReason(&claim) != "":
			outcome = waitingReason(&claim)
		}
		all = append(all, outcome)
	}
	return strings.Join(all, " ")
}

func TestSettlingALaunchOfTwoClaims(t *testing.T) {
	refusal := func(code string) fleet.Result {
		return fleet.Result{Errors: []fleet.Error{{Code: code}}, Refused: true}
	}
	lost := errors.New("connection reset")
	for name, tc := range map[string]struct {
		attempt   attempt
		age       time.Duration
		answer    fleet.Result
		answerErr error
		tagged    []instances.Instance
		before    func(*fixture)

		want           string
		wantOpen       bool
		wantNoCall     bool
		wantTerminated []string
	}{
		"each claim gets an instance": {answer: fleet.Result{Instances: ec2Instances("i-1", "i-2")}, want: "i-1 i-2"},
		"a shortage frees the claim that is left over": {
			answer: fleet.Result{Instances: ec2Instances("i-1"), Errors: []fleet.Error{{Code: "InsufficientInstanceCapacity"}}}, want: "i-1 free",
		},
		"throttling is retried":            {answer: refusal("RequestLimitExceeded"), want: "Retrying Retrying"},
		"a denial fails the claims":        {answer: refusal("UnauthorizedOperation"), want: "failed failed"},
		"a lost answer leaves it in doubt": {answerErr: lost, want: "LaunchInDoubt LaunchInDoubt", wantOpen: true},
		"a refused replay proves nothing": {
			attempt: replay, answer: refusal("UnauthorizedOperation"), want: "LaunchInDoubt LaunchInDoubt", wantOpen: true,
		},
		"a replay that finds all by tag makes no call": {attempt: replay, tagged: ec2Instances("i-1", "i-2"), want: "i-1 i-2", wantNoCall: true},
		"what a failed replay finds by tag is bound": {
			attempt: replay, tagged: ec2Instances("i-1"), answerErr: lost, want: "i-1 LaunchInDoubt", wantOpen: true,
		},
		"an old launch is no longer sent, and waits for reads to catch up": {
			attempt: replay, age: replayPeriod + time.Second, want: "LaunchInDoubt LaunchInDoubt", wantOpen: true, wantNoCall: true,
		},
		"a launch that never showed is given up, and its claims are retried": {
			attempt: replay, age: maxDoubt + time.Second, want: "Retrying Retrying", wantNoCall: true,
		},
		"a replay under an expired token ends the surplus": {
			attempt: replay, tagged: ec2Instances("i-1"), answer: fleet.Result{Instances: ec2Instances("i-2", "i-3")},
			want: "i-1 i-2", wantTerminated: []string{"i-3"},
		},
		"an instance that is bound already is not bound again": {
			attempt: replay, tagged: ec2Instances("i-1", "i-2"), want: "i-2 i-1", wantNoCall: true,
			before: func(f *fixture) {
				claim := f.claim("b")
				claim.Status.Instance = &v1.Instance{ID: "i-1"}
				require.NoError(f.t, f.Client.Status().Update(f.t.Context(), claim))
			},
		},
		"a deleted claim gets its instance, which is how that ends": {
			answer: fleet.Result{Instances: ec2Instances("i-1", "i-2")}, want: "i-1 i-2",
			before: func(f *fixture) { require.NoError(f.t, f.Client.Delete(f.t.Context(), f.claim("a"))) },
		},
		"the instance of a lost claim is ended": {
			answer: fleet.Result{Instances: ec2Instances("i-1", "i-2")}, want: "i-1", wantTerminated: []string{"i-2"},
			before: func(f *fixture) { require.NoError(f.t, f.Claims.Drop(f.t.Context(), f.claim("a"), "lost")) },
		},
		"the instance of a lost claim stays if it takes pods": {
			attempt: replay, tagged: ec2Instances("i-1", "i-2"), want: "i-1", wantNoCall: true,
			before: func(f *fixture) {
				require.NoError(f.t, f.Claims.Drop(f.t.Context(), f.claim("a"), "lost"))
				f.State.Observe(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: corev1.NodeSpec{ProviderID: "aws:///us-east-1a/i-2"}})
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a", "b")
			f.ec2.answer = tc.answer
			f.ec2.answerErr = tc.answerErr
			f.ec2.tagged = tc.tagged
			f.clock.Step(tc.age)
			if tc.before != nil {
				tc.before(f)
			}

			err := f.settle(t.Context(), f.State.Snapshot(), f.ledger, f.record, tc.attempt)
			assert.ErrorIs(t, err, tc.answerErr)
			assert.Equal(t, tc.want, f.outcomes())
			assert.Equal(t, tc.wantOpen, !f.ledger.isEmpty(), "whether the record is open")
			assert.Equal(t, tc.wantNoCall, f.ec2.calls == 0, "whether CreateFleet was left alone")
			assert.Equal(t, tc.wantTerminated, f.ec2.terminated)
		})
	}
}

func TestAClaimFailsOnceItHasRetriedForThreeMinutes(t *testing.T) {
	f := newFixture(t, "a")
	for _, wait := range []time.Duration{0, retryTimeout} {
		f.clock.Step(wait)
		require.NoError(t, f.retryLater(t.Context(), []*v1.NodeClaim{f.claim("a")}, "throttled"))
		assert.Equal(t, "Retrying", f.outcomes())
	}
	f.clock.Step(time.Second)
	require.NoError(t, f.retryLater(t.Context(), []*v1.NodeClaim{f.claim("a")}, "throttled"))
	assert.Equal(t, "failed", f.outcomes())
}

func TestAClaimWithoutRoomInTheLedgerSaysSoOnce(t *testing.T) {
	f := newFixture(t, "a")
	for range 2 {
		require.NoError(t, f.awaitRoom(t.Context(), []*v1.NodeClaim{f.claim("a")}, &ledgerFullError{ownLaunches: 130}))
		f.clock.Step(time.Hour)
	}
	assert.Equal(t, "TooManyOpenLaunches", f.outcomes())
	assert.Contains(t, <-f.events.Events, "130 launches of this pool")
	assert.Empty(t, f.events.Events)
}
