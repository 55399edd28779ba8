package gather

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

const (
	// tick is how often time alone counts as a change, so that an expired back-off gets noticed.
	tick = 5 * time.Second
	// versionLife is how long the control plane's version is taken to stay the same.
	versionLife = time.Minute
)

// Follow keeps the state current until ctx ends.
func (s *State) Follow(ctx context.Context, informers cache.Informers, server discovery.ServerVersionInterface) error {
	// The first read of the market takes a dozen calls, which need not wait for the informers.
	marketRead := make(chan struct{})
	go func() {
		defer close(marketRead)
		s.loadMarket(ctx, nil)
	}()
	err := s.watch(ctx, informers)
	<-marketRead
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	s.readVersion(ctx, server)
	s.loadMarket(ctx, s.reservations())
	close(s.synced)
	s.refresh(ctx, server)
	return nil
}

func (s *State) watch(ctx context.Context, informers cache.Informers) error {
	handler := toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { withObject(obj, s.set) },
		UpdateFunc: func(_, obj any) { withObject(obj, s.set) },
		DeleteFunc: func(obj any) { withObject(obj, s.delete) },
	}
	var handlers []toolscache.DoneChecker
	for _, k := range kinds() {
		informer, err := informers.GetInformer(ctx, k.object, cache.BlockUntilSynced(false))
		if err != nil {
			return fmt.Errorf("watch %T: %w", k.object, err)
		}
		registration, err := informer.AddEventHandler(handler)
		if err != nil {
			return fmt.Errorf("watch %T: %w", k.object, err)
		}
		handlers = append(handlers, registration.HasSyncedChecker())
	}
	toolscache.WaitFor(ctx, "", handlers...)
	return nil
}

func withObject(obj any, do func(runtime.Object)) {
	if missed, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		obj = missed.Obj
	}
	if object, ok := obj.(runtime.Object); ok {
		do(object)
	}
}

func (s *State) refresh(ctx context.Context, server discovery.ServerVersionInterface) {
	ticker := s.clock.NewTicker(tick)
	defer ticker.Stop()
	versionReadAt := s.clock.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
			s.notify()
		case <-s.classChanged:
		}
		s.loadMarket(ctx, s.reservations())
		if s.clock.Since(versionReadAt) > versionLife {
			s.readVersion(ctx, server)
			versionReadAt = s.clock.Now()
		}
	}
}

// reservations returns the IDs of the capacity reservations that any class or revision selects.
func (s *State) reservations() []string {
	snapshot := s.Snapshot()
	var ids []string
	for _, class := range snapshot.Classes {
		if class.Status.Resolved != nil {
			for _, r := range class.Status.Resolved.CapacityReservations {
				ids = append(ids, r.ID)
			}
		}
	}
	for _, rev := range snapshot.Revisions {
		for _, r := range rev.Spec.Resolved.CapacityReservations {
			ids = append(ids, r.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// loadMarket is cheap to call often, because the market service caches its answers.
func (s *State) loadMarket(ctx context.Context, reservations []string) {
	m, err := s.market.Get(ctx, reservations...)
	s.mu.Lock()
	if err == nil || s.marketErr != nil {
		s.marketErr = err
	}
	s.mu.Unlock()
	if err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not read what EC2 offers")
	}
	if err == nil && s.types.setMarket(m) {
		s.notify()
	}
}

func (s *State) readVersion(ctx context.Context, server discovery.ServerVersionInterface) {
	info, err := server.ServerVersion()
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not read the control plane's version")
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// EKS appends a plus sign.
	s.kubernetesVersion = info.Major + "." + strings.TrimSuffix(info.Minor, "+")
}
