package state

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
	// TickPeriod is how often time alone counts as a change, so that an expired back-off gets noticed.
	TickPeriod = 5 * time.Second
	// versionInterval is how often the control plane's version is read. An upgrade takes far longer.
	versionInterval = time.Minute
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
	s.Synced(ctx, server).run(ctx)
	return nil
}

// Handler takes the changes to objects of the Watched kinds, which must be trimmed.
func (s *State) Handler() toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { withObject(obj, s.set) },
		UpdateFunc: func(_, obj any) { withObject(obj, s.set) },
		DeleteFunc: func(obj any) { withObject(obj, s.delete) },
	}
}

func (s *State) watch(ctx context.Context, informers cache.Informers) error {
	handler := s.Handler()
	var handlers []toolscache.DoneChecker
	for _, obj := range Watched() {
		informer, err := informers.GetInformer(ctx, obj, cache.BlockUntilSynced(false))
		if err != nil {
			return fmt.Errorf("watch %T: %w", obj, err)
		}
		registration, err := informer.AddEventHandler(handler)
		if err != nil {
			return fmt.Errorf("watch %T: %w", obj, err)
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

// Refresher keeps current what no watch reports: the market and the control plane's version.
type Refresher struct {
	state         *State
	server        discovery.ServerVersionInterface
	versionReadAt time.Time
}

// Synced lets the reconcilers start. Call it once, when the Handler has had every object.
func (s *State) Synced(ctx context.Context, server discovery.ServerVersionInterface) *Refresher {
	s.readVersion(ctx, server)
	s.loadMarket(ctx, s.reservations())
	close(s.synced)
	return &Refresher{state: s, server: server, versionReadAt: s.clock.Now()}
}

func (r *Refresher) run(ctx context.Context) {
	ticker := r.state.clock.NewTicker(TickPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
			r.Tick(ctx)
		case <-r.state.classChanged:
			r.refresh(ctx)
		}
	}
}

// Tick wakes every reconciler, and reads again what has grown old.
func (r *Refresher) Tick(ctx context.Context) {
	r.state.Notify()
	r.refresh(ctx)
}

func (r *Refresher) refresh(ctx context.Context) {
	s := r.state
	s.loadMarket(ctx, s.reservations())
	if s.clock.Since(r.versionReadAt) > versionInterval {
		s.readVersion(ctx, r.server)
		r.versionReadAt = s.clock.Now()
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
	// Once the market has been read, a failed refresh keeps the last answer and is only logged.
	if s.marketErr != nil {
		s.marketErr = err
	}
	s.mu.Unlock()
	if err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not read what EC2 offers")
	}
	if err == nil && s.types.setMarket(m) {
		s.Notify()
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
