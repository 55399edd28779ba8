package provider

import (
	"context"
	"sync"
	"time"

	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/livepreview"
	"github.com/tenon-sh/tenon/internal/kube/identity"
)

const (
	// A plan goes on without its preview, so it waits less for the cluster than an apply does.
	previewConnectTimeout = 10 * time.Second
	previewTimeout        = 2 * time.Minute
)

// planning is what one plan has learnt so far.
type planning struct {
	mu        sync.Mutex
	refreshed map[[2]string]bool
	// classEdits holds, by name, the classes that the plan creates or edits. Terraform plans a
	// class before the pools that refer to it.
	classEdits map[string]preview.Change
	applying   bool

	queue queueWarnings

	look     sync.Once
	fleet    *livepreview.Fleet
	fleetErr error
}

func (p *planning) markRefreshed(kind, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refreshed[[2]string{kind, name}] = true
}

// isRefreshed is never true while Terraform plans again during an apply, since it refreshes nothing then.
func (p *planning) isRefreshed(kind, name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refreshed[[2]string{kind, name}]
}

func (p *planning) markApplying() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.applying = true
}

func (p *planning) isApplying() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.applying
}

func (p *planning) recordClassEdit(name string, edit preview.Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.classEdits[name] = edit
}

func (p *planning) classEdit(name string) (preview.Change, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit, ok := p.classEdits[name]
	return edit, ok
}

// preview previews a change on the one look at the fleet that the whole plan shares.
func (s *session) preview(ctx context.Context, change preview.Change) ([]preview.Pool, error) {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	p := &s.planning
	p.look.Do(func() { p.fleet, p.fleetErr = s.look(ctx) })
	if p.fleetErr != nil {
		return nil, p.fleetErr
	}
	return p.fleet.Preview(ctx, change), nil
}

func (s *session) look(ctx context.Context) (*livepreview.Fleet, error) {
	t, err := s.connectWithin(ctx, min(previewConnectTimeout, s.connectTimeout))
	if err != nil {
		return nil, err
	}
	clients, err := s.awsClients(ctx)
	if err != nil {
		return nil, err
	}
	id, err := identity.Find(ctx, t.Client, clients, s.clusterName)
	if err != nil {
		return nil, err
	}
	return livepreview.Read(ctx, t.Client, clients, id)
}
