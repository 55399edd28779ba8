package losses

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	replicas = 4
	// rest is long enough for EC2's reads to count, and for consolidation or a rollout to begin.
	rest = 12 * time.Minute
)

// fleet is the pool main, with a node for each pod of web, and the pool spare, with one idle node.
// A launch for either pool's minNodes would be a duplicate.
type fleet struct {
	*sim.Cluster
	// declared are the class and the pools, as they were written.
	declared []client.Object

	// The rest is as of the last mark.
	instances []string
	launched  int
	pods      []types.UID
	claims    map[string]identity
	ready     *sim.Range
}

// identity is what a claim must have again after it was lost.
type identity struct{ instance, pool, revision string }

func run(t *testing.T, test func(f *fleet), edits ...func(*v1.NodePool)) {
	t.Helper()
	sim.Run(t, 1, func(c *sim.Cluster) {
		main, spare := sim.Pool("main"), sim.Pool("spare")
		main.Spec.MinNodes, spare.Spec.MinNodes = 2, 1
		spare.Spec.Template.Spec.NodeClassRef = main.Spec.Template.Spec.NodeClassRef
		for _, edit := range edits {
			edit(main)
		}
		f := &fleet{Cluster: c, declared: []client.Object{sim.Class("main"), main, spare}}
		f.apply()
		c.Create(sim.Deployment("web", replicas, "1500m", sim.InPool("main")))
		c.Settle()
		c.Advance(rest)
		f.mark()
		test(f)
	})
}

// apply creates what is declared and missing.
func (f *fleet) apply() {
	for _, obj := range f.declared {
		require.NoError(f.T, client.IgnoreAlreadyExists(f.Client.Create(f.T.Context(), obj.DeepCopyObject().(client.Object))))
	}
}

func (f *fleet) mark() {
	f.instances, f.launched = f.Instances(""), f.AWS.Launched()
	f.pods, f.claims, f.ready = f.podUIDs(), f.identities(), f.TrackReady("web")
}

func (f *fleet) podUIDs() (uids []types.UID) {
	for _, pod := range sim.List[*corev1.Pod](f.Cluster) {
		uids = append(uids, pod.UID)
	}
	return uids
}

func (f *fleet) identities() map[string]identity {
	all := map[string]identity{}
	for _, claim := range f.Claims("") {
		id := identity{pool: claim.Spec.NodePool, revision: claim.Spec.Revision}
		if claim.Status.Instance != nil {
			id.instance = claim.Status.Instance.ID
		}
		all[claim.Name] = id
	}
	return all
}

// requireUntouched requires that no instance has come or gone since the mark, and no pod either.
func (f *fleet) requireUntouched() {
	f.T.Helper()
	require.Equal(f.T, f.instances, f.Instances(""), "the running instances")
	require.Equal(f.T, f.launched, f.AWS.Launched(), "launches")
	require.Equal(f.T, f.pods, f.podUIDs(), "the pods")
	require.Equal(f.T, replicas, f.ready.Min, "the fewest Ready pods")
}

// requireWhole lets time pass, and requires that the fleet is untouched, fully claimed and without drift.
func (f *fleet) requireWhole() {
	f.T.Helper()
	f.Advance(rest)
	f.requireUntouched()
	require.True(f.T, f.Settled(), f.Summary())
	require.Len(f.T, f.Claims(""), len(f.instances))
	for _, claim := range f.Claims("") {
		assert.Contains(f.T, claim.Finalizers, v1.Finalizer)
		assert.NotNil(f.T, sim.Get[*v1.NodePoolRevision](f.Cluster, claim.Spec.Revision), "the revision of %s", claim.Name)
	}
	for pool, nodes := range map[string]int32{"main": replicas, "spare": 1} {
		assert.Equal(f.T, v1.NodeCounts{Nodes: nodes, Ready: nodes, UpToDate: nodes}, f.Pool(pool).Status.NodeCounts)
	}
}

// requireAdopted also requires that each claim is back under its name.
func (f *fleet) requireAdopted() {
	f.T.Helper()
	f.requireWhole()
	assert.Equal(f.T, f.claims, f.identities())
}

// forgetClaimNames makes the Nodes look like those that v0.1.0 registered.
func (f *fleet) forgetClaimNames() {
	for _, node := range f.Nodes("") {
		sim.Edit(f.Cluster, node.Name, func(node *corev1.Node) { delete(node.Annotations, v1.AnnotationNodeClaim) })
	}
}

func copies[T client.Object](objects []T) (all []client.Object) {
	for _, obj := range objects {
		all = append(all, obj.DeepCopyObject().(client.Object))
	}
	return all
}
