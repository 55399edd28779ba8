package provider

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

const (
	// siblingDelay is how long Terraform may take between one resource's plan and its first call for the next.
	siblingDelay = 250 * time.Millisecond
	// planDelay is how long it may take from a resource's refresh or validation to its plan. One that is only
	// removed from the state is never planned.
	planDelay = 3 * time.Second
	// writeDelay bounds the wait for a class that is planned and then never written, as after an error.
	writeDelay = time.Minute
	// cachePoll adds no noticeable time to a plan.
	cachePoll = 20 * time.Millisecond
)

type objectKey struct{ kind, name string }

type editKey struct {
	objectKey
	destroys bool
}

// planCache is what the resources of one plan or apply share. Terraform shows a provider one resource at a time,
// several of them concurrently, and never says which are still to come.
type planCache struct {
	mu sync.Mutex
	// refreshed holds the objects that this process has refreshed, and whether they exist.
	refreshed map[objectKey]bool
	// expected holds until when the pools wait for each object's plan, so that they are previewed together with it.
	expected map[objectKey]time.Time
	edits    map[editKey]terraform.Edit
	// destroyed holds the objects whose resources the plan destroys without creating them again.
	destroyed map[objectKey]bool
	// version counts the changes of edits.
	version int
	// written holds the edited objects that the apply has written, or has failed to.
	written map[objectKey]bool
	// planned holds the pools whose plan has ended, and previewed those that have had their warning.
	planned, previewed map[string]bool

	// applying is true once an operation has begun.
	applying atomic.Bool

	queue queueWarnings
}

func newPlanCache() *planCache {
	return &planCache{
		refreshed: map[objectKey]bool{}, expected: map[objectKey]time.Time{}, edits: map[editKey]terraform.Edit{},
		destroyed: map[objectKey]bool{}, written: map[objectKey]bool{}, planned: map[string]bool{}, previewed: map[string]bool{},
	}
}

func (p *planCache) expectFor(d time.Duration, keys ...objectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range keys {
		p.expected[key] = time.Now().Add(d)
	}
}

// expect notes that Terraform is about to plan the object.
func (p *planCache) expect(key objectKey) { p.expectFor(planDelay, key) }

func (p *planCache) beginRefresh(key objectKey) (finish func(exists bool)) {
	p.expectFor(previewConnectTimeout, key)
	return func(exists bool) {
		if exists {
			p.expect(key)
		} else {
			p.expectFor(siblingDelay, key)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.refreshed[key] = exists
	}
}

// isRefreshed reports whether this process has refreshed the object. It is never true during an apply, in
// which Terraform plans again without refreshing.
func (p *planCache) isRefreshed(key objectKey) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, ok := p.refreshed[key]
	return ok
}

// exists reports whether the object was refreshed, and has not gone.
func (p *planCache) exists(key objectKey) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refreshed[key]
}

// holdPools keeps pools from their previews while a class or the settings are planned. The pools that depend
// on those are still to come.
func (p *planCache) holdPools(keys ...objectKey) (release func()) {
	p.expectFor(previewTimeout, keys...)
	return func() { p.expectFor(siblingDelay, keys...) }
}

// awaitOthers is called by a pool, under its old and new names. It returns when no other resource is on its way.
func (p *planCache) awaitOthers(ctx context.Context, own ...objectKey) {
	p.expectFor(siblingDelay, own...)
	p.await(ctx, func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(p.expected)), time.Now().Before)
	})
}

// await polls done, with the lock held.
func (p *planCache) await(ctx context.Context, done func() bool) {
	check := func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return done()
	}
	for ctx.Err() == nil && !check() {
		time.Sleep(cachePoll)
	}
}

// record adds an edit. It reports a collision if one resource destroys the object and another creates it.
func (p *planCache) record(edit terraform.Edit) (collision bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := objectKey{edit.Kind.Name, edit.Name()}
	p.edits[editKey{key, edit.After == nil}] = edit
	p.version++
	if edit.After == nil {
		p.destroyed[key] = true
	}
	// Terraform plans the second half of a replacement as a create, and never plans the first.
	if edit.Before == nil && p.refreshed[key] {
		p.edits[editKey{key, true}] = terraform.Edit{Kind: edit.Kind, Before: edit.After}
	}
	written, ok := p.edits[editKey{objectKey: key}]
	created := ok && written.Before == nil
	return created && p.destroyed[key]
}

// editsSoFar returns the edits by name, and a number that changes when they do.
func (p *planCache) editsSoFar() (edits []terraform.Edit, version int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.edits), func(a, b terraform.Edit) int { return cmp.Compare(a.Name(), b.Name()) }), p.version
}

// sharedEdits returns the edits that start a rollout in the pools of a class: that of the class, and one of the
// settings that replaces nodes. The caller holds the lock.
func (p *planCache) sharedEdits(class string) []terraform.Edit {
	var edits []terraform.Edit
	if edit, ok := p.edits[editKey{objectKey: objectKey{v1.KindEC2NodeClass, class}}]; ok {
		edits = append(edits, edit)
	}
	if edit, ok := p.edits[editKey{objectKey: objectKey{v1.KindClusterSettings, v1.ClusterSettingsName}}]; ok && edit.StartsRollout() {
		edits = append(edits, edit)
	}
	return edits
}

// reaches reports whether an edit so far reaches the nodes of the class's pools.
func (p *planCache) reaches(class string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.sharedEdits(class)) > 0
}

// startsRollout reports whether such an edit may replace those nodes.
func (p *planCache) startsRollout(class string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.sharedEdits(class), terraform.Edit.StartsRollout)
}

func (p *planCache) markWritten(key objectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written[key] = true
}

// awaitWrites returns when those edits are in the cluster. A pool that does not refer to its class's resource is
// applied at the same time as the class.
func (p *planCache) awaitWrites(ctx context.Context, class string) {
	ctx, cancel := context.WithTimeout(ctx, writeDelay)
	defer cancel()
	p.await(ctx, func() bool {
		return !slices.ContainsFunc(p.sharedEdits(class), func(e terraform.Edit) bool { return !p.written[objectKey{e.Kind.Name, e.Name()}] })
	})
}

func (p *planCache) markPlanned(pool string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.planned[pool] = true
}

func (p *planCache) isPlanned(pool string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.planned[pool]
}

// claimPreview returns true once for each pool.
func (p *planCache) claimPreview(pool string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	claimed := p.previewed[pool]
	p.previewed[pool] = true
	return !claimed
}
