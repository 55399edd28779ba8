package termination

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/kube"
)

func TestOnlyPodsThatAreReplacedAlreadyAreLeftToKubernetes(t *testing.T) {
	stopping := func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: ct.Now()} }
	deployed := func(p *corev1.Pod) {
		ct.OwnedBy("ReplicaSet")(p)
		p.OwnerReferences[0].Name, p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "web-abc", "abc"
	}
	withVolume := func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	}
	pods := []*cluster.Pod{
		cluster.NewPod(ct.Pod("replaced", "1", deployed, stopping)),
		cluster.NewPod(ct.Pod("running", "1", deployed)),
		cluster.NewPod(ct.Pod("attached", "1", deployed, stopping, withVolume)),
		cluster.NewPod(ct.Pod("db-0", "1", ct.OwnedBy("StatefulSet"), stopping)),
	}
	assert.Equal(t, pods[1:], podsToDeleteWithNode(&cluster.Node{Pods: pods}))
}

// fakeInstances fails on request, and otherwise lists no instance.
type fakeInstances struct{ getErr, terminateErr error }

func (f *fakeInstances) Get(context.Context, ...string) (map[string]instances.Instance, error) {
	return nil, f.getErr
}

func (f *fakeInstances) TerminateAll(_ context.Context, ids []string) map[string]error {
	errs := map[string]error{}
	for _, id := range ids {
		if f.terminateErr != nil {
			errs[id] = f.terminateErr
		}
	}
	return errs
}

// newTestTerminator returns a terminator for one claim in the phase Terminating. Its instance is too new to count as vanished.
func newTestTerminator(t *testing.T, ec2 Instances) (*terminator, *testingclock.FakeClock, *v1.NodeClaim) {
	scheme := runtime.NewScheme()
	require.NoError(t, v1.AddToScheme(scheme))
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "leaving", Finalizers: []string{v1.Finalizer}},
		Status: v1.NodeClaimStatus{
			Instance:  &v1.Instance{ID: "i-1", LaunchedAt: metav1.NewTime(ct.Now())},
			Departure: &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseTerminating, StartedAt: metav1.NewTime(ct.Now())},
		},
	}
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(claim).WithStatusSubresource(claim).Build()
	clock := testingclock.NewFakeClock(ct.Now())
	snapshot := func() *cluster.Snapshot {
		var stored v1.NodeClaimList
		require.NoError(t, c.List(t.Context(), &stored))
		s := &cluster.Snapshot{}
		for i := range stored.Items {
			s.Nodes = append(s.Nodes, cluster.NewNode(nil, &stored.Items[i], nil, nil, nil))
		}
		return s
	}
	manager := &claims.Manager{Client: c, Patcher: kube.NewPatcher(c), Events: &events.FakeRecorder{}}
	return &terminator{client: c, claims: manager, instances: ec2, snapshot: snapshot, clock: clock}, clock, claim
}

func TestTerminationLoopHasNoSuccessfulPassWhileEC2Fails(t *testing.T) {
	denied := errors.New("denied")
	for name, ec2 := range map[string]*fakeInstances{
		"TerminateInstances fails": {terminateErr: denied},
		"DescribeInstances fails":  {getErr: denied},
	} {
		t.Run(name, func(t *testing.T) {
			term, clock, claim := newTestTerminator(t, ec2)
			waiting := func() string {
				require.NoError(t, term.client.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
				return claim.Status.Departure.Waiting
			}
			for range 3 {
				_, err := term.reconcile(t.Context())
				require.ErrorIs(t, err, denied)
				requeueAfter, err := term.reconcile(t.Context())
				require.ErrorIs(t, err, loop.ErrSkipped)
				require.Positive(t, requeueAfter)
				clock.Step(requeueAfter)
			}
			assert.Equal(t, "denied", waiting())

			*ec2 = fakeInstances{}
			_, err := term.reconcile(t.Context())
			require.NoError(t, err)
			assert.Empty(t, waiting())
		})
	}
}

func TestTerminationLoopDoesNotFailForAnUnknownInstance(t *testing.T) {
	term, _, _ := newTestTerminator(t, &fakeInstances{terminateErr: instances.ErrNotFound})
	_, err := term.reconcile(t.Context())
	assert.NoError(t, err)
}

func TestTerminationLoopSucceedsWhenItDisownsAnInstanceAndWhenNoneIsLeft(t *testing.T) {
	term, _, _ := newTestTerminator(t, &fakeInstances{terminateErr: instances.ErrNotOwned})
	_, err := term.reconcile(t.Context())
	require.NoError(t, err)
	require.Empty(t, term.snapshot().Nodes)

	requeueAfter, err := term.reconcile(t.Context())
	require.NoError(t, err)
	assert.Zero(t, requeueAfter)
}
