package provider

import (
	"context"
	"sync"
	"time"

	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/livepreview"
	"github.com/tenon-sh/tenon/internal/frontend/terraform"
	"github.com/tenon-sh/tenon/internal/kube/identity"
)

const (
	// A plan can go on without its preview, so it waits less for the cluster than an apply does.
	previewConnectTimeout = 10 * time.Second
	// previewTimeout covers reading a large cluster, and its instance types and prices.
	previewTimeout = 2 * time.Minute
)

// previewCache lets a whole plan share one reading of the fleet, and one preview of the same edits.
type previewCache struct {
	readFleet sync.Once
	fleet     *livepreview.Fleet
	fleetErr  error

	mu sync.Mutex
	// version is that of the edits in result.
	version int
	result  preview.Result
}

// preview previews all edits so far. The caller must not change the result.
func (s *session) preview(ctx context.Context) (preview.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	c := &s.previews
	c.readFleet.Do(func() { c.fleet, c.fleetErr = s.readFleet(ctx) })
	if c.fleetErr != nil {
		return preview.Result{}, c.fleetErr
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	edits, version := s.plan.editsSoFar()
	if version == c.version {
		return c.result, nil
	}
	result, err := terraform.Preview(edits, func(change preview.Change) preview.Result { return c.fleet.Preview(ctx, change) })
	if err != nil {
		return preview.Result{}, err
	}
	c.result = result
	c.version = version
	return c.result, nil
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
