// Package state turns live objects, and what EC2 offers, into the snapshots that decisions are made from.
// Start reading at State.Snapshot. The controller fills a State with Follow, and a command with Read.
package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/market"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// State is one cluster as this process knows it. It is safe for concurrent use.
type State struct {
	Shortages *backoff.Shortages
	Failures  *backoff.Failures

	clock   clock.WithTicker
	market  *market.Service
	objects *cluster.Cache
	types   *typeCache
	synced  chan struct{}
	// classChanged makes the Refresher read the market again, since the class may select other reservations.
	classChanged chan struct{}

	mu                sync.Mutex
	subscribers       []chan struct{}
	kubernetesVersion string
	marketErr         error
	failedWrites      sets.Set[objectName]
	// departures holds the latest that this process has seen, oldest first.
	departures []Departure
	// recalledPauses stand in for Failures in a command, which launches nothing itself.
	recalledPauses []backoff.Pause

	// listedPods is set only by ReadObjects.
	listedPods []*corev1.Pod
}

// New returns an empty state. Follow or Read fills it.
func New(offers *market.Service, c clock.WithTicker) *State {
	s := &State{
		clock: c, market: offers, objects: cluster.NewCache(), failedWrites: sets.New[objectName](),
		synced: make(chan struct{}), classChanged: make(chan struct{}, 1),
		marketErr: errors.New("EC2's instance types have not been read yet"),
	}
	s.Shortages = backoff.NewShortages(c, s.Notify)
	s.Failures = backoff.NewFailures(c, s.Notify)
	s.types = newTypeCache(s.Shortages)
	return s
}

// Snapshot returns the cluster as it stands.
func (s *State) Snapshot() *cluster.Snapshot {
	snapshot := s.objects.Snapshot(s.typesOf)
	if s.types.learn(snapshot) {
		snapshot = s.objects.Snapshot(s.typesOf)
	}
	s.mu.Lock()
	snapshot.KubernetesVersion = s.kubernetesVersion
	pauses := slices.Concat(s.recalledPauses, s.Failures.Pauses())
	s.mu.Unlock()
	for _, pool := range snapshot.Pools {
		applyLaunchBackOff(pool, pauses)
	}
	return snapshot
}

// Settings returns the cluster's settings without the cost of a snapshot.
func (s *State) Settings() *v1.ClusterSettings { return s.objects.Settings() }

// Pending returns the pods that have no node without the cost of a snapshot.
func (s *State) Pending() []*cluster.Pod { return s.objects.Pending() }

// AllLaunched reports whether every claim has an instance without the cost of a snapshot.
func (s *State) AllLaunched() bool { return s.objects.AllLaunched() }

// Size returns how many nodes and pods there are.
func (s *State) Size() int { return s.objects.Size() }

// applyLaunchBackOff pauses the launches of revisions that keep failing. If that is the pool's first launch revision,
// the whole pool is backed off. Any other is only left out, so that the pool still grows on the first.
func applyLaunchBackOff(pool *cluster.Pool, pauses []backoff.Pause) {
	var launchable []cluster.Launchable
	for i, l := range pool.Launch {
		at := slices.IndexFunc(pauses, func(p backoff.Pause) bool { return p.Pool == pool.Name && p.Revision == l.Revision.Name })
		if at >= 0 {
			if i > 0 {
				continue
			}
			pool.BackedOff = fmt.Sprintf("%s: %s", pauses[at].Reason, pauses[at].Message)
		}
		launchable = append(launchable, l)
	}
	pool.Launch = launchable
}

func (s *State) typesOf(_ *v1.NodePool, rev *v1.NodePoolRevision) []*catalog.InstanceType {
	return s.Types(rev)
}

// Types returns the instance types that a revision can launch, with backed-off
// offerings marked. It returns none while MarketError is set.
func (s *State) Types(rev *v1.NodePoolRevision) []*catalog.InstanceType { return s.types.of(rev) }

// TypesUnder is Types as it would be under other settings. It is worked out anew each time.
func (s *State) TypesUnder(rev *v1.NodePoolRevisionSpec, settings *v1.ClusterSettingsSpec) []*catalog.InstanceType {
	s.types.mu.Lock()
	defer s.types.mu.Unlock()
	if s.types.market == nil {
		return nil
	}
	return catalog.Types(s.types.market, rev, settings, s.types.observed)
}

// MarketError returns why nothing is known of EC2's instance types. Once they
// have been read it is nil for good, because a failed refresh keeps the last answer.
func (s *State) MarketError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.marketErr
}

// Observe records the API server's answer to a write, so that the writer's next snapshot holds it.
func (s *State) Observe(obj runtime.Object) {
	// Trim changes the object in place, and never fails.
	trimmed := obj.DeepCopyObject()
	_, _ = cluster.Trim(trimmed)
	if isRemovedClaim(trimmed) {
		s.delete(trimmed)
	} else {
		s.set(trimmed)
	}
}

// isRemovedClaim reports whether a deleted claim has lost its last finalizer. The watch cannot be left to report
// that: an informer that lists again after an outage never learns of a claim that came and went meanwhile.
func isRemovedClaim(obj runtime.Object) bool {
	claim, ok := obj.(*v1.NodeClaim)
	return ok && claim.DeletionTimestamp != nil && len(claim.Finalizers) == 0
}

func (s *State) set(obj runtime.Object) {
	if settings, ok := obj.(*v1.ClusterSettings); ok {
		s.types.setSettings(&settings.Spec)
	}
	s.objects.Set(obj)
	s.recordDeparture(obj)
	if _, ok := obj.(*v1.EC2NodeClass); ok {
		signal(s.classChanged)
	}
	s.Notify()
}

func (s *State) delete(obj runtime.Object) {
	if _, ok := obj.(*v1.ClusterSettings); ok {
		s.types.setSettings(nil)
	}
	s.objects.Delete(obj)
	s.recordDeparture(obj)
	s.Notify()
}

// Subscribe returns a channel that holds a value whenever the state has changed since it was last read.
func (s *State) Subscribe() <-chan struct{} {
	changed := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = append(s.subscribers, changed)
	return changed
}

// Notify wakes every subscriber.
func (s *State) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, changed := range s.subscribers {
		signal(changed)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// WaitSynced waits until snapshots hold the whole cluster. It returns false if ctx ends first.
func (s *State) WaitSynced(ctx context.Context) bool {
	select {
	case <-s.synced:
		return true
	case <-ctx.Done():
		return false
	}
}
