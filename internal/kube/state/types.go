package state

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// typeCache keeps each revision's instance types until something that they depend on changes.
type typeCache struct {
	shortages *backoff.Shortages

	mu       sync.Mutex
	market   *catalog.Market
	settings *v1.ClusterSettingsSpec
	observed catalog.Observed
	// learnt holds, by claim, the version of its Node that observed has seen.
	learnt map[string]*corev1.Node
	// seen holds the last snapshot's nodes, most of which the next has in the same places.
	seen       []*cluster.Node
	byRevision map[string]*revisionTypes
}

type revisionTypes struct {
	all, marked []*catalog.InstanceType
	// shortages is the version that marked reflects.
	shortages uint64
}

func newTypeCache(shortages *backoff.Shortages) *typeCache {
	return &typeCache{shortages: shortages, learnt: map[string]*corev1.Node{}, byRevision: map[string]*revisionTypes{}}
}

func (c *typeCache) of(rev *v1.NodePoolRevision) []*catalog.InstanceType {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.market == nil {
		return nil
	}
	version := c.shortages.Version()
	entry := c.byRevision[rev.Name]
	if entry != nil && entry.shortages == version {
		return entry.marked
	}
	if entry == nil {
		entry = &revisionTypes{all: catalog.Types(c.market, &rev.Spec, c.settings, c.observed)}
		c.byRevision[rev.Name] = entry
	}
	entry.marked, entry.shortages = c.shortages.Apply(rev, entry.all), version
	return entry.marked
}

// setMarket reports whether the market is another than before.
func (c *typeCache) setMarket(m *catalog.Market) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m == c.market {
		return false
	}
	c.market = m
	clear(c.byRevision)
	return true
}

func (c *typeCache) setSettings(settings *v1.ClusterSettingsSpec) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !equality.Semantic.DeepEqual(settings, c.settings) {
		c.settings = settings
		clear(c.byRevision)
	}
}

// learn corrects the estimates from the snapshot's nodes, and reports whether that changed any.
func (c *typeCache) learn(s *cluster.Snapshot) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	corrected := false
	seen := slices.Clone(s.Nodes)
	for i, n := range s.Nodes {
		if i < len(c.seen) && c.seen[i] == n || n.Claim == nil || n.Node == nil || c.learnt[n.Claim.Name] == n.Node {
			continue
		}
		revision := s.Revisions[n.Claim.Spec.Revision]
		if revision == nil {
			seen[i] = nil
			continue
		}
		var changed bool
		c.observed, changed = c.observed.With(&revision.Spec, n.Claim.Status.Instance, n.Node)
		c.learnt[n.Claim.Name], corrected = n.Node, corrected || changed
	}
	corrected = c.recall(s) || corrected
	if c.seen = seen; len(c.learnt) > 2*len(s.Nodes) {
		clear(c.learnt)
	}
	maps.DeleteFunc(c.byRevision, func(name string, _ *revisionTypes) bool { return corrected || s.Revisions[name] == nil })
	return corrected
}

// recall corrects the estimates from what the pools remember of nodes that may be gone, and reports whether that changed any.
func (c *typeCache) recall(s *cluster.Snapshot) (corrected bool) {
	for _, pool := range s.Pools {
		for _, d := range pool.Status.Launches.Differences {
			revision := s.Revisions[d.Revision]
			if revision == nil || d.Allocatable == nil {
				continue
			}
			var changed bool
			instance := &v1.Instance{Type: d.Allocatable.InstanceType, ImageID: d.Allocatable.ImageID}
			c.observed, changed = c.observed.With(&revision.Spec, instance, &corev1.Node{Status: corev1.NodeStatus{Allocatable: d.Allocatable.Resources}})
			corrected = corrected || changed
		}
	}
	return corrected
}
