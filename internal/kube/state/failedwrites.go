package state

import (
	"context"
	"fmt"
	"reflect"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// parallelRereads keeps a large plan whose every write failed from flooding an API server that has just come back.
const parallelRereads = 16

// objectName names a cluster-scoped object by its Go type.
type objectName struct {
	kind reflect.Type
	name string
}

// TrackFailedWrites returns a client that notes each claim and pool whose write fails, for RereadFailedWrites.
// Limits and budgets are counted from those two kinds.
func (s *State) TrackFailedWrites(c client.Client) client.Client {
	return trackingClient{Client: c, state: s}
}

// RereadFailedWrites brings the objects whose writes failed up to date. Call it before planning on a snapshot.
// A write that returns an error may have been stored, and what broke it, such as a restart of the API server,
// tends to hold up the watch as well. A plan that missed the write would spend a limit or a budget twice.
func (s *State) RereadFailedWrites(ctx context.Context, apiReader client.Reader) error {
	s.mu.Lock()
	failed := s.failedWrites.UnsortedList()
	s.failedWrites.Clear()
	s.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(parallelRereads)
	for _, written := range failed {
		group.Go(func() error { return s.reread(ctx, apiReader, written) })
	}
	return group.Wait()
}

func (s *State) reread(ctx context.Context, apiReader client.Reader, written objectName) error {
	obj := reflect.New(written.kind).Interface().(client.Object)
	err := apiReader.Get(ctx, client.ObjectKey{Name: written.name}, obj)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		s.addFailedWrite(written)
		return fmt.Errorf("read %s %s after a write to it failed: %w", written.kind.Name(), written.name, err)
	}
	s.Observe(obj)
	return nil
}

// track returns the outcome of a write unchanged. No error proves that nothing was stored: client-go repeats
// some requests, and the repeat of one that was stored gets a conflict.
func (s *State) track(obj client.Object, outcome error) error {
	if outcome == nil {
		return nil
	}
	switch obj.(type) {
	case *v1.NodeClaim, *v1.NodePool:
		s.addFailedWrite(objectName{kind: reflect.TypeOf(obj).Elem(), name: obj.GetName()})
	}
	return outcome
}

func (s *State) addFailedWrite(written objectName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failedWrites.Insert(written)
}

type trackingClient struct {
	client.Client
	state *State
}

func (c trackingClient) Create(ctx context.Context, obj client.Object, options ...client.CreateOption) error {
	return c.state.track(obj, c.Client.Create(ctx, obj, options...))
}

func (c trackingClient) Update(ctx context.Context, obj client.Object, options ...client.UpdateOption) error {
	return c.state.track(obj, c.Client.Update(ctx, obj, options...))
}

func (c trackingClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.state.track(obj, c.Client.Patch(ctx, obj, patch, options...))
}

func (c trackingClient) Delete(ctx context.Context, obj client.Object, options ...client.DeleteOption) error {
	return c.state.track(obj, c.Client.Delete(ctx, obj, options...))
}

func (c trackingClient) Status() client.SubResourceWriter {
	return trackingStatusWriter{SubResourceWriter: c.Client.Status(), state: c.state}
}

type trackingStatusWriter struct {
	client.SubResourceWriter
	state *State
}

func (w trackingStatusWriter) Update(ctx context.Context, obj client.Object, options ...client.SubResourceUpdateOption) error {
	return w.state.track(obj, w.SubResourceWriter.Update(ctx, obj, options...))
}

func (w trackingStatusWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return w.state.track(obj, w.SubResourceWriter.Patch(ctx, obj, patch, options...))
}
