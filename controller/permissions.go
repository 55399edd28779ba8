package controller

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// essentialPermissions are those without which a host would hold the Lease and
// get nothing done, or launch instances that it could not remove again.
func essentialPermissions() []authorizationv1.ResourceAttributes {
	return []authorizationv1.ResourceAttributes{
		{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: v1.StateNamespace, Name: v1.LeaseName},
		{Verb: "update", Resource: "configmaps", Namespace: v1.StateNamespace, Name: v1.LaunchRecordsName},
		{Verb: "create", Group: v1.Group, Resource: "nodeclaims"},
		{Verb: "delete", Group: v1.Group, Resource: "nodeclaims"},
		{Verb: "patch", Group: v1.Group, Resource: "nodeclaims", Subresource: "status"},
		{Verb: "patch", Group: v1.Group, Resource: "nodepools", Subresource: "status"},
		{Verb: "create", Group: v1.Group, Resource: "nodepoolrevisions"},
		{Verb: "patch", Resource: "nodes"},
		{Verb: "delete", Resource: "nodes"},
		{Verb: "watch", Resource: "pods"},
		{Verb: "create", Resource: "pods", Subresource: "eviction"},
		{Verb: "watch", Group: "apps", Resource: "daemonsets"},
		{Verb: "watch", Group: "apps", Resource: "deployments"},
		{Verb: "watch", Group: "apps", Resource: "statefulsets"},
		{Verb: "watch", Group: "policy", Resource: "poddisruptionbudgets"},
		{Verb: "watch", Resource: "persistentvolumes"},
	}
}

func checkPermissions(ctx context.Context, c client.Client) error {
	needed := essentialPermissions()
	missing := make([]string, len(needed))
	var group errgroup.Group
	for i, p := range needed {
		group.Go(func() error {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &p}}
			err := c.Create(ctx, review)
			if !review.Status.Allowed {
				missing[i] = p.Verb + " " + path.Join(p.Resource, p.Subresource)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("cannot reach the cluster; check its address and your credentials: %w", err)
	}
	missing = slices.DeleteFunc(missing, func(s string) bool { return s == "" })
	if len(missing) > 0 {
		return fmt.Errorf("this Kubernetes user may not %s; give it the controller's ClusterRole, or run the controller elsewhere",
			strings.Join(missing, ", "))
	}
	return nil
}
