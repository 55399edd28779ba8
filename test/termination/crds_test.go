package termination

import (
	"testing"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// deleteCRDs deletes the CRDs of some kinds, and returns the way to wait until new ones are served.
func (f *fixture) deleteCRDs(kinds ...string) (awaitNew func()) {
	var old []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range kinds {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: v1.Plural(kind) + "." + v1.Group}}
		f.Get(crd)
		f.Delete(crd.DeepCopy())
		old = append(old, crd)
	}
	return func() {
		for _, was := range old {
			f.Until("a new CRD "+was.Name, func() bool {
				var crd apiextensionsv1.CustomResourceDefinition
				list := &metav1.PartialObjectMetadataList{}
				list.SetGroupVersionKind(v1.GroupVersion().WithKind(was.Spec.Names.ListKind))
				return f.Client.Get(f.T.Context(), client.ObjectKeyFromObject(was), &crd) == nil && crd.UID != was.UID &&
					f.Client.List(f.T.Context(), list) == nil
			})
		}
	}
}

// It is not parallel, so it has the sandbox to itself.
func TestDeletedCRDsAreInstalledAgainAndTheirNodesAdopted(t *testing.T) {
	f := newFixture(t, 1)
	f.pool.Spec.MinNodes, f.pool.Spec.DeletionProtection = 1, true
	declared := []client.Object{f.class.DeepCopy(), f.pool.DeepCopy()}
	f.start()
	launched := f.AWS.Launched()
	requireAdopted := func() {
		t.Helper()
		was := f.claim.DeepCopy()
		f.WaitFor(f.claim, "to be adopted", func() bool { return f.claim.UID != was.UID && f.claim.Reached(v1.ConditionInitialized) })
		f.WaitFor(f.pool, "its node counted", func() bool { return f.pool.Status.NodeCounts == v1.NodeCounts{Nodes: 1, Ready: 1, UpToDate: 1} })
		assert.Equal(t, was.Spec.Revision, f.claim.Spec.Revision)
		assert.Equal(t, was.Status.Instance.ID, f.claim.Status.Instance.ID)
		assert.Len(t, f.Instances(f.pool.Name), 1)
		assert.Equal(t, launched, f.AWS.Launched())
		f.requirePodsUntouched()
	}

	f.deleteCRDs(v1.KindNodeClaim)()
	requireAdopted()

	var awaitNew func()
	f.RestartController(func() { awaitNew = f.deleteCRDs(v1.Kinds()...) })
	awaitNew()
	f.Create(declared...)
	requireAdopted()
	f.Update(f.pool, func() { f.pool.Spec.DeletionProtection = false })
}
