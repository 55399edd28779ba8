// Package kubelet plays the kubelet of every simulated instance. It registers
// those whose user data is right, keeps their heartbeats, and reports their
// pods as running. No container is started.
//
// Start, in kubelets.go, runs one work queue for each of a kubelet's jobs. controls.go lists the
// annotations and tags with which a test makes a node or a pod misbehave.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

const (
	// workersPerLoop keeps one slow write from holding up the other nodes and pods.
	workersPerLoop = 8
	// Retries are quick, because most follow a conflict and a test is waiting.
	firstRetry = 20 * time.Millisecond
	maxRetry   = 2 * time.Second
	// instanceBatchInterval lets a large launch be read once, not once for each instance.
	instanceBatchInterval = 20 * time.Millisecond

	// byNode names the index of pods by their node.
	byNode = "node"
)

// Config connects the kubelets to a cluster and an account.
type Config struct {
	Kube     *rest.Config
	Cloud    *awssim.Cloud
	Cluster  Cluster
	Behavior Behavior
	Log      *slog.Logger
	// NoHeartbeats leaves out the nodes' Leases.
	NoHeartbeats bool
}

// Cluster is what user data must say for an instance to join.
type Cluster struct {
	Name, Endpoint, ServiceCIDR string
	CA                          []byte
}

// Kubelets are the kubelets of one account's instances. They share one client and one cache.
type Kubelets struct {
	config      Config
	client      kubernetes.Interface
	nodes, pods cache.SharedIndexInformer
	// Boots are keyed by instance ID, pods by namespace/name, and the rest by the Node's name.
	boots, heartbeats, nodeSyncs, podSyncs workqueue.TypedRateLimitingInterface[string]

	cancel  context.CancelFunc
	running wait.Group

	mu sync.Mutex
	// machines holds the running instances by ID.
	machines map[string]*machine
}

// Start starts the kubelets, which run until Stop.
func Start(config Config) (*Kubelets, error) {
	kube := rest.CopyConfig(config.Kube)
	kube.ContentType = runtime.ContentTypeProtobuf
	kube.UserAgent = "kubelet"
	kube.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(kube)
	if err != nil {
		return nil, err
	}
	k := &Kubelets{config: config, client: client, machines: map[string]*machine{}}
	if err := k.watchCluster(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	k.cancel = cancel
	k.boots = k.startLoop(ctx, "boot", k.registerNode)
	k.heartbeats = k.startLoop(ctx, "heartbeat", k.heartbeat)
	k.nodeSyncs = k.startLoop(ctx, "node", k.syncNode)
	k.podSyncs = k.startLoop(ctx, "pod", k.syncPod)
	k.running.StartWithContext(ctx, k.nodes.RunWithContext)
	k.running.StartWithContext(ctx, k.pods.RunWithContext)
	k.running.StartWithContext(ctx, k.watchInstances)
	return k, nil
}

// Stop ends every kubelet.
func (k *Kubelets) Stop() {
	k.cancel()
	k.running.Wait()
}

// Behave changes how instances boot from now on.
func (k *Kubelets) Behave(change func(*Behavior)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.config.Behavior)
}

// JoinError says why a running instance will never join, or is nil.
func (k *Kubelets) JoinError(instanceID string) error {
	if m := k.machine(instanceID); m != nil {
		return m.joinError
	}
	return nil
}

// syncFunc brings one object up to date, and says when to requeue it; zero is never.
type syncFunc func(ctx context.Context, key string) (again time.Duration, err error)

func (k *Kubelets) startLoop(ctx context.Context, name string, sync syncFunc) workqueue.TypedRateLimitingInterface[string] {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, maxRetry))
	context.AfterFunc(ctx, queue.ShutDown)
	work := func(key string) {
		defer queue.Done(key)
		again, err := sync(ctx, key)
		if err != nil && !apierrors.IsNotFound(err) {
			if ctx.Err() == nil && !apierrors.IsConflict(err) {
				k.config.Log.Warn("kubelet will retry", "step", name, "object", key, "error", err)
			}
			queue.AddRateLimited(key)
			return
		}
		queue.Forget(key)
		if again > 0 {
			queue.AddAfter(key, again)
		}
	}
	for range workersPerLoop {
		k.running.Start(func() {
			for key, done := queue.Get(); !done; key, done = queue.Get() {
				work(key)
			}
		})
	}
	return queue
}

func (k *Kubelets) watchCluster() error {
	k.nodes = coreinformers.NewNodeInformer(k.client, 0, nil)
	index := cache.Indexers{byNode: func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil }}
	k.pods = coreinformers.NewFilteredPodInformer(k.client, metav1.NamespaceAll, 0, index,
		func(options *metav1.ListOptions) { options.FieldSelector = "spec.nodeName!=" })
	dropManagedFields := func(object any) (any, error) {
		if pod, ok := object.(*corev1.Pod); ok {
			pod.ManagedFields = nil
		}
		return object, nil
	}
	_, nodeErr := k.nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(node any) { k.nodeChanged(&corev1.Node{}, node.(*corev1.Node)) },
		UpdateFunc: func(old, node any) { k.nodeChanged(old.(*corev1.Node), node.(*corev1.Node)) },
	})
	_, podErr := k.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    k.podChanged,
		UpdateFunc: func(_, pod any) { k.podChanged(pod) },
	})
	if err := errors.Join(nodeErr, podErr, k.pods.SetTransform(dropManagedFields)); err != nil {
		return fmt.Errorf("watch the cluster: %w", err)
	}
	return nil
}

func (k *Kubelets) nodeChanged(old, node *corev1.Node) {
	k.nodeSyncs.Add(node.Name)
	stateChanged := old.UID != node.UID || old.Annotations[AnnotationNodeState] != node.Annotations[AnnotationNodeState]
	if stateChanged && !k.config.NoHeartbeats {
		k.heartbeats.Add(node.Name)
	}
	if stateChanged || readyStatus(old) != readyStatus(node) {
		keys, _ := k.pods.GetIndexer().IndexKeys(byNode, node.Name)
		for _, key := range keys {
			k.podSyncs.Add(key)
		}
	}
}

func (k *Kubelets) podChanged(object any) {
	pod := object.(*corev1.Pod)
	k.podSyncs.Add(cache.MetaObjectToName(pod).String())
	if isCNI(pod) {
		k.nodeSyncs.Add(pod.Spec.NodeName)
	}
}

func (k *Kubelets) watchInstances(ctx context.Context) {
	changed, stop := k.config.Cloud.Watch()
	defer stop()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		k.followInstances(k.config.Cloud.Instances())
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}, instanceBatchInterval)
}

// followInstances boots the instances that have begun to run and forgets those that no longer do.
func (k *Kubelets) followInstances(instances []awssim.Instance) {
	k.mu.Lock()
	defer k.mu.Unlock()
	machines := make(map[string]*machine, len(instances))
	for _, instance := range instances {
		if instance.State != awssim.Running {
			continue
		}
		m := k.machines[instance.ID]
		if m == nil {
			m = newMachine(&instance, k.config.Cluster, k.config.Behavior)
			if m.joinError != nil {
				k.config.Log.Warn("instance will not join", "instance", instance.ID, "reason", m.joinError)
			} else {
				k.boots.AddAfter(instance.ID, m.bootTime)
			}
		}
		machines[instance.ID] = m
	}
	k.machines = machines
}

func (k *Kubelets) machine(instanceID string) *machine {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.machines[instanceID]
}
