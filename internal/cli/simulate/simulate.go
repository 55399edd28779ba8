// Package simulate plans nodes for manifests, with no cluster and no AWS account.
// Start at Run, which builds a snapshot from the files and calls the scheduler.
package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// Environment is what the files do not say of the cluster.
type Environment struct {
	Market *catalog.Market
	Zones  []string
	// KubernetesVersion is the control plane's, and that of images which name none.
	KubernetesVersion string
	Now               time.Time
}

// Result is a plan, with a warning for each thing that had to be assumed.
type Result struct {
	scheduler.Plan
	Warnings []string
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
	pools := map[string]bool{}
	for _, class := range files.Classes {
		class.Status.Resolved = new(resolve.Offline(&class.Spec, env.Zones, env.KubernetesVersion, settings))
		classes[class.Name] = class
	}
	for _, pool := range files.Pools {
		name := pool.Spec.Template.Spec.NodeClassRef.Name
		if classes[name] == nil {
			return Result{}, fmt.Errorf("NodePool %s: spec.template.spec.nodeClassRef.name: EC2NodeClass %s is in none of the files; add it with -f", pool.Name, name)
		}
		pool.Status.LaunchRevisions = []string{pool.Name}
		pools[pool.Name] = true
		cache.Set(pool)
		cache.Set(&v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: pool.Name}, Spec: resolve.Revision(pool, classes[name])})
	}
	for _, obj := range files.Workloads {
		if node, ok := obj.(*corev1.Node); ok {
			completeNode(node)
			if pool := cmp.Or(node.Labels[v1.LabelNodePool], node.Labels[v1.LabelKarpenterNodePool]); pools[pool] {
				cache.Set(claimFor(node, pool))
			}
		}
	}
	warnings, err := expand(files.Workloads, cache)
	if err != nil {
		return Result{}, err
	}
	snapshot := cache.Snapshot(func(_ *v1.NodePool, rev *v1.NodePoolRevision) []*catalog.InstanceType {
		return catalog.Types(env.Market, &rev.Spec, settings, nil)
	})
	snapshot.KubernetesVersion = env.KubernetesVersion
	return Result{scheduler.Provision(snapshot, env.Now), warnings}, nil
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
