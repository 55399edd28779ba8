package migrate

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/karpenter"
	"github.com/tenon-sh/tenon/internal/kube"
)

type object = unstructured.Unstructured

func listClaims(ctx context.Context, c client.Client) ([]Claim, error) {
	objects, err := manifest.List(ctx, c, karpenter.Group, "NodeClaim")
	claims := make([]Claim, len(objects))
	for i, o := range objects {
		claims[i].ObjectMeta = metav1.ObjectMeta{
			Name: o.GetName(), UID: o.GetUID(), Labels: o.GetLabels(), Annotations: o.GetAnnotations(),
			CreationTimestamp: o.GetCreationTimestamp(), DeletionTimestamp: o.GetDeletionTimestamp(),
		}
		claims[i].Node, _, _ = unstructured.NestedString(o.Object, "status", "nodeName")
	}
	return claims, err
}

func deleteClaim(ctx context.Context, c client.Client, claim *Claim) error {
	mapping, err := c.RESTMapper().RESTMapping(schema.GroupKind{Group: karpenter.Group, Kind: "NodeClaim"})
	if err == nil {
		var o object
		o.SetGroupVersionKind(mapping.GroupVersionKind)
		o.SetName(claim.Name)
		err = c.Delete(ctx, &o, client.Preconditions{UID: &claim.UID})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete Karpenter's NodeClaim %s: %w", claim.Name, err)
	}
	return nil
}

// patchPool applies a change that can fail. One that fails must leave the pool as it was, so that nothing is sent.
func patchPool(ctx context.Context, c client.Client, pool *object, change func(*object) error) error {
	var changeErr error
	err := kube.NewPatcher(c).Patch(ctx, pool, kube.RetryOnConflict, func() { changeErr = change(pool) })
	return cmp.Or(changeErr, err)
}

// patchLatest reads the object of obj's name into obj, and patches that. A snapshot's copy would not do:
// it is shared, and if it is stale, a change that is needed may look like none.
func patchLatest(ctx context.Context, patcher kube.Patcher, obj client.Object, mutate func()) error {
	if err := patcher.APIReader.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return fmt.Errorf("read %s: %w", obj.GetName(), err)
	}
	if err := patcher.Patch(ctx, obj, kube.RetryOnConflict, mutate); err != nil {
		return err
	}
	// Even without a change, what was read may be newer than the snapshot.
	if patcher.Observe != nil {
		patcher.Observe(obj)
	}
	return nil
}
