package cluster

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// Snapshot is a cluster at one moment. The struct, Pools and the Nodes slice belong to the caller;
// everything else is shared between snapshots and must not be changed. Slices are sorted by name.
type Snapshot struct {
	// Settings is never nil.
	Settings *v1.ClusterSettings
	// KubernetesVersion is the control plane's, such as "1.37"; empty where it is not known.
	KubernetesVersion string
	Pools             []*Pool
	Classes           map[string]*v1.EC2NodeClass
	Revisions         map[string]*v1.NodePoolRevision
	// Nodes holds every Node and every claim, joined by instance ID.
	Nodes []*Node
	// Pending holds, sorted by key, every pod that has no node and is not being deleted, whether or not kube-scheduler has tried it.
	Pending    []*Pod
	DaemonSets []*appsv1.DaemonSet
	// Refusals holds the latest v1.AnnotationRefusedAt among the pods of each workload.
	Refusals map[v1.Workload]time.Time
	// DaemonPods holds the newest pod that each DaemonSet has had.
	DaemonPods        map[types.NamespacedName]*Pod
	DisruptionBudgets []*policyv1.PodDisruptionBudget
	// Deployments and StatefulSets come without their templates and statuses.
	Deployments  map[types.NamespacedName]*appsv1.Deployment
	StatefulSets map[types.NamespacedName]*appsv1.StatefulSet
	// Finished holds the pods that have ended lately, in the order in which that was seen.
	Finished []FinishedPod
	// Namespaces holds the labels of each namespace.
	Namespaces map[string]map[string]string
	// LimitRanges is keyed by namespace.
	LimitRanges    map[string][]*corev1.LimitRange
	VolumeClaims   map[types.NamespacedName]*corev1.PersistentVolumeClaim
	Volumes        map[string]*corev1.PersistentVolume
	StorageClasses map[string]*storagev1.StorageClass
	CSINodes       map[string]*storagev1.CSINode
	Attachments    map[string]*storagev1.VolumeAttachment
}

// Pool is a NodePool with what it can launch.
type Pool struct {
	*v1.NodePool
	// Class is nil where the pool's class does not exist.
	Class *v1.EC2NodeClass
	// Launch holds the revisions of status.launchRevisions, in that order. Empty means that the pool cannot launch.
	Launch []Launchable
	// BackedOff, when set, says why launches keep failing. The scheduler then skips the pool.
	BackedOff string
}

// KeepsSpareCapacity reports whether the pool keeps nodes or room for pods that are yet to come.
func (p *Pool) KeepsSpareCapacity() bool { return p.Spec.MinNodes > 0 || p.Spec.Headroom != nil }

// Launchable is a revision with the instance types that its class can launch,
// whether or not the pool's requirements allow them.
type Launchable struct {
	Revision *v1.NodePoolRevision
	Types    []*catalog.InstanceType
	// DeclaredFeatures holds, by image ID, the features that real nodes of the revision have declared.
	DeclaredFeatures map[string][]string
}

// Pool returns the pool of that name, or nil.
func (s *Snapshot) Pool(name string) *Pool {
	for _, p := range s.Pools {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// IsStableImage reports whether the stable revision of some pool has the image.
func (s *Snapshot) IsStableImage(id string) bool {
	return slices.ContainsFunc(s.Pools, func(p *Pool) bool {
		stable := s.Revisions[p.Status.Rollout.StableRevision]
		return stable != nil && slices.ContainsFunc(stable.Spec.Resolved.AMIs, func(image v1.AMI) bool { return image.ID == id })
	})
}

// Node returns the node that has the name, or whose claim has it, or nil.
func (s *Snapshot) Node(name string) *Node {
	if i, found := slices.BinarySearchFunc(s.Nodes, name, func(n *Node, name string) int { return strings.Compare(n.Name(), name) }); found {
		return s.Nodes[i]
	}
	for _, n := range s.Nodes {
		claimHasName := n.Claim != nil && n.Claim.Name == name
		if n.Name() == name || claimHasName {
			return n
		}
	}
	return nil
}

// NodesOf returns the nodes of a pool, starting and leaving ones included.
func (s *Snapshot) NodesOf(pool string) []*Node {
	var nodes []*Node
	for _, n := range s.Nodes {
		if n.Claim != nil && n.Pool() == pool {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// PendingPodsFor returns the pods that the node's claim was made for and that are still pending.
func (s *Snapshot) PendingPodsFor(n *Node) []*Pod {
	var pods []*Pod
	for _, key := range n.Claim.Spec.Pods {
		if i, found := findPod(s.Pending, key); found {
			pods = append(pods, s.Pending[i])
		}
	}
	return pods
}

// backlogThreshold is how long a pod must have waited for kube-scheduler's first attempt before kube-scheduler counts
// as behind. It is far longer than a pod waits in a short queue.
const backlogThreshold = 10 * time.Second

// Backlogged reports whether kube-scheduler is so far behind that Queued pods should be planned for before it has
// marked them unschedulable. Otherwise a large burst would be provisioned a node or two at a time.
func Backlogged(pending []*Pod, now time.Time) bool {
	return slices.ContainsFunc(pending, func(p *Pod) bool { return p.queued && now.Sub(p.CreationTimestamp.Time) >= backlogThreshold })
}
