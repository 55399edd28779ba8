// Package rollout_test runs drift, waves and rollback against a real control plane.
package rollout_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// nodeFull is a request of which an m5.large holds one.
const nodeFull = "1200m"

// fleet is a pool with one busy pod on each node.
type fleet struct {
	*harness.Test
	class *v1.EC2NodeClass
	pool  *v1.NodePool
	web   *appsv1.Deployment
	pdb   *policyv1.PodDisruptionBudget
	// first are the claims that it started with.
	first []v1.NodeClaim
}

func quickPool(h *harness.Test) *v1.NodePool {
	pool := h.Pool("m5.large")
	pool.Spec.Rollout = v1.Rollout{StartDelay: "1s", BakeTime: "2s"}
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
	pool.Spec.Disruption.ConsolidateAfter = v1.Never
	return pool
}

func newFleet(t *testing.T, nodes int32, edits ...func(*fleet)) *fleet {
	t.Helper()
	h := suite.Test(t)
	f := &fleet{Test: h, class: h.Class(), pool: quickPool(h), web: h.Deployment("web", nodes, nodeFull), pdb: h.Budget("web", nodes-max(1, nodes/2))}
	for _, edit := range edits {
		edit(f)
	}
	h.Create(f.class, f.pool, f.web, f.pdb)
	h.WaitAvailable(f.web)
	f.first = h.WaitClaims(h.Name, int(nodes))
	h.WaitFor(f.pool, "a stable revision", func() bool { return f.status().StableRevision != "" && f.pool.Status.Ready == nodes })
	h.WatchBudget(f.pdb)
	return f
}

func (f *fleet) status() *v1.RolloutStatus { return &f.pool.Status.Rollout }

// newImage moves the class to a new image, and returns its ID.
func (f *fleet) newImage(fault awssim.ImageFault) (id string) {
	f.Update(f.class, func() { id = f.UseNewImage(f.class, fault) })
	return id
}

func (f *fleet) waitPhase(phase v1.RolloutPhase) {
	f.T.Helper()
	f.WaitFor(f.pool, "phase "+string(phase), func() bool { return harness.InPhase(f.pool, f.class, phase) })
}

// waitRolledOut relies on RolledOut never being true for an edit that has not been judged.
func (f *fleet) waitRolledOut() {
	f.T.Helper()
	f.WaitFor(f.pool, "the latest edits judged", func() bool { return f.pool.Judged(f.class) })
	f.WaitCondition(f.pool, v1.ConditionRolledOut, metav1.ConditionTrue)
}

// lost counts the first claims that are gone or going.
func (f *fleet) lost() int {
	now, lost := f.Claims(f.Name), 0
	for _, first := range f.first {
		if !slices.ContainsFunc(now, func(c v1.NodeClaim) bool {
			return c.Name == first.Name && (!c.Leaving() || c.Status.Departure.Tentative())
		}) {
			lost++
		}
	}
	return lost
}

func (f *fleet) firstImage() string { return f.first[0].Status.Instance.ImageID }

// waitImage waits until the pool's instances all have the image.
func (f *fleet) waitImage(id string) {
	f.T.Helper()
	f.Until("every instance on image "+id, func() bool {
		instances := f.Instances(f.Name)
		return len(instances) > 0 && !slices.ContainsFunc(instances, func(i awssim.Instance) bool { return i.Image.ID != id })
	})
}

// launched counts the instances that the pool has ever had.
func (f *fleet) launched() int {
	return len(slices.DeleteFunc(f.AWS.AllInstances(), func(i awssim.Instance) bool { return i.Tags[v1.TagNodePool] != f.Name }))
}

// rollout runs a tenon rollout command that must succeed.
func (f *fleet) rollout(verb string, flags ...string) string {
	f.T.Helper()
	result := f.Tenon(append([]string{"rollout", verb, f.Name}, flags...)...)
	require.Zero(f.T, result.Code, "tenon rollout %s: %s", verb, result.Stderr)
	return result.Stdout
}
