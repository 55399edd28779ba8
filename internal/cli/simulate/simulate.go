// Package simulate plans nodes for manifests, with no cluster and no AWS account.
// Start at Run, which builds a snapshot from the files and calls the scheduler.
package simulate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/explain"
)

// Environment is what the files do not say of the cluster.
type Environment struct {
	Market *catalog.Market
	Zones  []string
	// KubernetesVersion is the control plane's, and that of images which name none.
	KubernetesVersion string
	Now               time.Time
	// KeepNodes keeps the pools' nodes in a dump of a cluster, whose pods are otherwise planned afresh.
	KeepNodes bool
}

// Result is a plan, with a warning for each thing that had to be assumed.
type Result struct {
	scheduler.Plan
	Pods Pods
	// ReplannedNodes counts the dumped nodes that the plan's nodes stand in for.
	ReplannedNodes int
	Warnings       []string
}

// Run returns the plan that the controller would make if the files were the whole cluster.
// It changes the objects of files.
func Run(files *manifest.Files, env Environment) (Result, error) {
	cache := cluster.NewCache()
	var settings *v1.ClusterSettingsSpec
	if files.Settings != nil {
		settings = &files.Settings.Spec
		cache.Set(files.Settings)
	}
	classes := map[string]*v1.EC2NodeClass{}
	pools, keep := sets.New[string](), sets.New[string]()
	var warnings []string
	for _, class := range files.Classes {
		class.Status.Resolved = new(resolve.Offline(&class.Spec, env.Zones, env.KubernetesVersion, settings))
		classes[class.Name] = class
	}
	for _, pool := range files.Pools {
		name := pool.Spec.Template.Spec.NodeClassRef.Name
		pools.Insert(pool.Name)
		if env.KeepNodes || classes[name] == nil {
			keep.Insert(pool.Name)
		}
		if classes[name] == nil {
			missing := fmt.Sprintf("EC2NodeClass %s is in none of the files", name)
			// A cluster can have such a pool, and its other pools work.
			if !isDump(files) {
				return Result{}, fmt.Errorf("NodePool %s: spec.template.spec.nodeClassRef.name: %s; add it with -f", pool.Name, missing)
			}
			warnings = append(warnings, fmt.Sprintf("NodePool %s launches nothing, and its nodes stay: %s; if it exists, add it with -f", pool.Name, missing))
			pool.Status.Conditions = []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Message: missing}}
			cache.Set(pool)
			continue
		}
		pool.Status.LaunchRevisions = []string{pool.Name}
		cache.Set(pool)
		cache.Set(&v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: pool.Name}, Spec: resolve.Revision(pool, classes[name])})
	}
	fleet := addNodes(files.Workloads, pools, keep, cache)
	expanded, err := expand(files.Workloads, fleet, cache)
	if err != nil {
		return Result{}, err
	}
	snapshot := cache.Snapshot(func(_ *v1.NodePool, rev *v1.NodePoolRevision) []*catalog.InstanceType {
		return catalog.Types(env.Market, &rev.Spec, settings, nil)
	})
	snapshot.KubernetesVersion = env.KubernetesVersion
	result := Result{
		Plan: scheduler.Provision(snapshot, env.Now), Pods: expanded.counts,
		ReplannedNodes: fleet.replanned.Len(), Warnings: slices.Concat(warnings, fleet.warnings, expanded.warnings),
	}
	for _, n := range result.Nodes {
		result.Pods.OnNewNodes += len(n.Pods)
	}
	result.Pods.OnExistingNodes += len(result.Placed)
	result.Pods.Pending = len(result.Pending)
	if len(files.Pools) == 0 {
		result.Warnings = append(result.Warnings, "the files hold no pool, so no node can be launched; add pools and their classes with -f")
		// The scheduler takes the files for the whole cluster, and would advise creating a pool.
		for i := range result.Pending {
			if p := &result.Pending[i]; p.Reason == explain.NoPool {
				p.Reason = "the files hold no pool; add pools and their classes with -f"
			}
		}
	}
	return result, nil
}

// completeNode fills in what a hand-written Node is likely to leave out.
func completeNode(node *corev1.Node) {
	merge := func(given, fallback corev1.ResourceList) corev1.ResourceList {
		// 110 is the kubelet's default.
		list := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
		maps.Copy(list, fallback)
		maps.Copy(list, given)
		return list
	}
	status := &node.Status
	status.Capacity, status.Allocatable = merge(status.Capacity, status.Allocatable), merge(status.Allocatable, status.Capacity)
}

// claimFor makes a Node one of the pool's, so that it counts towards the pool's limits, minNodes and headroom.
func claimFor(node *corev1.Node, pool string) *v1.NodeClaim {
	// A node that is being deleted would have its pods counted twice: on it, and where they go.
	node.DeletionTimestamp = nil
	node.Spec.ProviderID = "aws:///zone/i-" + node.Name
	node.Labels[v1.LabelNodePool], node.Labels[v1.LabelKarpenterNodePool] = pool, pool
	return &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name},
		Spec:       v1.NodeClaimSpec{NodePool: pool},
		Status: v1.NodeClaimStatus{
			Instance:   &v1.Instance{ID: v1.InstanceID(node.Spec.ProviderID)},
			Conditions: []metav1.Condition{{Type: v1.ConditionInitialized, Status: metav1.ConditionTrue}},
		},
	}
}
