package provider

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/livepreview"
	"github.com/tenon-sh/tenon/internal/kube/identity"
)

const (
	// A plan can go on without its preview, so it waits less for the cluster than an apply does.
	previewConnectTimeout = 10 * time.Second
	// previewTimeout covers reading a large cluster, and its instance types and prices.
	previewTimeout = 2 * time.Minute
)

type objectKey struct{ kind, name string }

// planCache is what the resources of one plan share. Terraform plans them concurrently.
type planCache struct {
	mu        sync.Mutex
	refreshed map[objectKey]bool
	// classEdits holds, by name, the classes that the plan creates or edits. Terraform plans a
	// class before the pools that refer to it.
	classEdits map[string]preview.Change

	// applying is true once an operation has begun.
	applying atomic.Bool

	queue queueWarnings

	readFleet sync.Once
	fleet     *livepreview.Fleet
	fleetErr  error
}

func (p *planCache) markRefreshed(kind, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refreshed[objectKey{kind, name}] = true
}

// isRefreshed reports whether this process has refreshed the object. It is never true during an apply, in
// which Terraform plans again without refreshing.
func (p *planCache) isRefreshed(kind, name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refreshed[objectKey{kind, name}]
}

func (p *planCache) recordClassEdit(name string, edit preview.Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.classEdits[name] = edit
}

func (p *planCache) classEdit(name string) (preview.Change, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit, ok := p.classEdits[name]
	return edit, ok
}

// preview previews a change. The fleet is read once, and the whole plan shares that reading.
func (s *session) preview(ctx context.Context, change preview.Change) ([]preview.Pool, error) {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	p := &s.plan
	p.readFleet.Do(func() { p.fleet, p.fleetErr = s.readFleet(ctx) })
	if p.fleetErr != nil {
		return nil, p.fleetErr
	}
	return p.fleet.Preview(ctx, change).Pools, nil
}

func (s *session) readFleet(ctx context.Context) (*livepreview.Fleet, error) {
	cluster, err := s.connectWithin(ctx, min(previewConnectTimeout, s.config.connectTimeout))
	if err != nil {
		return nil, err
	}
	clients, err := s.awsClients(ctx)
	if err != nil {
		return nil, err
	}
	id, err := identity.Find(ctx, cluster.Client, clients, s.config.clusterName)
	if err != nil {
		return nil, err
	}
	return livepreview.Read(ctx, cluster.Client, clients, id)
}
