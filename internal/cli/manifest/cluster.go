package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/karpenter"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/cli/migrate/suspend"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// ReadCluster returns a cluster's Karpenter objects, each in the version that it prefers, with the Deployment of
// its controller and the workloads that buffers refer to. Where there are none, or all are being deleted, it adds Tenon's own.
func ReadCluster(ctx context.Context, c client.Client) (source.Contents, error) {
	r := &clusterReader{client: c}
	r.list(ctx, karpenter.Group, "NodePool", "Provisioner", "NodeOverlay")
	r.list(ctx, karpenter.AWSGroup, "EC2NodeClass", "AWSNodeTemplate")
	if !slices.ContainsFunc(r.documents, func(d *source.Document) bool { return !d.IsBeingDeleted() }) {
		r.list(ctx, v1.Group, schema.DeclaredKinds()...)
		return source.Contents{Documents: r.documents}, r.err
	}
	r.listKind(ctx, "", "ConfigMap", client.MatchingFields{"metadata.name": karpenter.GlobalSettings})
	before := len(r.documents)
	r.list(ctx, karpenter.BufferGroup, "CapacityBuffer")
	hasBuffers := len(r.documents) > before
	if hasBuffers {
		r.list(ctx, "", "PodTemplate")
		r.list(ctx, "apps", "StatefulSet")
	}
	if r.err != nil {
		return source.Contents{}, r.err
	}
	deployments := &clusterReader{client: c}
	deployments.list(ctx, "apps", "Deployment")
	if !hasBuffers {
		deployments.documents = slices.DeleteFunc(deployments.documents, func(d *source.Document) bool { return !karpenter.HoldsSettings(d) })
	}
	contents := source.Contents{Documents: slices.Concat(r.documents, deployments.documents)}
	if apierrors.IsForbidden(deployments.err) && !hasBuffers {
		contents.Findings = source.Findings{{Severity: source.Warning, File: clusterOrigin,
			Message: "the settings of Karpenter's controller are left out, because you may not list Deployments; convert its Helm values with -f"}}
		return contents, nil
	}
	return contents, deployments.err
}

// clusterOrigin stands for a file name in findings.
const clusterOrigin = "cluster"

// Existing returns those of the declarations whose object the cluster has and is not deleting.
func Existing(ctx context.Context, c client.Client, declarations []*source.Declaration) ([]*source.Declaration, error) {
	exists := map[string]bool{}
	for _, kind := range schema.DeclaredKinds() {
		objects, err := List(ctx, c, v1.Group, kind)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for _, o := range objects {
			exists[kind+"/"+o.GetName()] = o.GetDeletionTimestamp() == nil
		}
	}
	return slices.DeleteFunc(slices.Clone(declarations), func(d *source.Declaration) bool { return !exists[d.Kind+"/"+d.Name] }), nil
}

// clusterReader does nothing more after its first error.
type clusterReader struct {
	client    client.Client
	documents []*source.Document
	err       error
}

func (r *clusterReader) list(ctx context.Context, group string, kinds ...string) {
	for _, kind := range kinds {
		r.listKind(ctx, group, kind)
	}
}

func (r *clusterReader) listKind(ctx context.Context, group, kind string, options ...client.ListOption) {
	if r.err != nil {
		return
	}
	items, err := List(ctx, r.client, group, kind, options...)
	r.err = client.IgnoreNotFound(err)
	for _, item := range items {
		// A migration that is under way has set the pool's limits and budgets to 0.
		r.err = errors.Join(r.err, suspend.Undo(&item))
		documents, err := source.FromObject(clusterOrigin, item.Object)
		r.documents = append(r.documents, documents...)
		r.err = errors.Join(r.err, err)
	}
}

// List returns the objects of a kind at its preferred version, and none if it is not served.
func List(ctx context.Context, c client.Client, group, kind string, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	groupKind := k8sschema.GroupKind{Group: group, Kind: kind}
	mapping, err := c.RESTMapper().RESTMapping(groupKind)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	var objects unstructured.UnstructuredList
	if err == nil {
		objects.SetGroupVersionKind(mapping.GroupVersionKind)
		err = c.List(ctx, &objects, options...)
	}
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", groupKind, err)
	}
	return objects.Items, nil
}
