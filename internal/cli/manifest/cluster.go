package manifest

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/karpenter"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/cli/migrate/suspend"
)

// ReadCluster returns a cluster's Karpenter objects, each in the version that it prefers,
// with the workloads that buffers refer to. Where there are none, it returns Tenon's own.
func ReadCluster(ctx context.Context, c client.Client) ([]*source.Document, error) {
	r := &clusterReader{client: c}
	r.list(ctx, karpenter.Group, "NodePool", "Provisioner", "NodeOverlay")
	r.list(ctx, karpenter.AWSGroup, "EC2NodeClass", "AWSNodeTemplate")
	if len(r.documents) == 0 {
		r.list(ctx, v1.Group, declaredKinds()...)
		return r.documents, r.err
	}
	r.listKind(ctx, k8sschema.GroupKind{Kind: "ConfigMap"}, client.MatchingFields{"metadata.name": karpenter.GlobalSettings})
	before := len(r.documents)
	r.list(ctx, karpenter.BufferGroup, "CapacityBuffer")
	if len(r.documents) > before {
		r.list(ctx, "", "PodTemplate")
		r.list(ctx, "apps", "Deployment", "StatefulSet")
	}
	return r.documents, r.err
}

// clusterReader does nothing more after its first error.
type clusterReader struct {
	client    client.Client
	documents []*source.Document
	err       error
}

func (r *clusterReader) list(ctx context.Context, group string, kinds ...string) {
	for _, kind := range kinds {
		r.listKind(ctx, k8sschema.GroupKind{Group: group, Kind: kind})
	}
}

func (r *clusterReader) listKind(ctx context.Context, kind k8sschema.GroupKind, options ...client.ListOption) {
	if r.err != nil {
		return
	}
	var list unstructured.UnstructuredList
	mapping, err := r.client.RESTMapper().RESTMapping(kind)
	if err == nil {
		list.SetGroupVersionKind(mapping.GroupVersionKind)
		err = r.client.List(ctx, &list, options...)
	}
	if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
		r.err = fmt.Errorf("list %s: %w", kind, err)
	}
	for _, item := range list.Items {
		// A migration that is under way has set the pool's limits and budgets to 0.
		r.err = errors.Join(r.err, suspend.Undo(&item))
		documents, err := source.FromObject("cluster", item.Object)
		r.documents = append(r.documents, documents...)
		r.err = errors.Join(r.err, err)
	}
}
