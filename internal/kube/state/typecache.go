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
	// learnedFrom holds, by claim, the version of its Node that observed has taken in.
	learnedFrom map[string]*corev1.Node
	// lastNodes holds the last snapshot's nodes. The next has most at the same index, which is cheaper to check than learnedFrom.
	lastNodes  []*cluster.Node
	byRevision map[string]*revisionTypes
}

type revisionTypes struct {
	all []*catalog.InstanceType
	// withShortages is all, with the offerings marked that were backed off at shortagesVersion.
	withShortages    []*catalog.InstanceType
	shortagesVersion uint64
}

func newTypeCache(shortages *backoff.Shortages) *typeCache {
	return &typeCache{shortages: shortages, learnedFrom: map[string]*corev1.Node{}, byRevision: map[string]*revisionTypes{}}
}

func (c *typeCache) of(rev *v1.NodePoolRevision) []*catalog.InstanceType {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.market == nil {
		return nil
	}
	version := c.shortages.Version()
	entry := c.byRevision[rev.Name]
	if entry != nil && entry.shortagesVersion == version {
		return entry.withShortages
	}
	if entry == nil {
		entry = &revisionTypes{all: catalog.Types(c.market, &rev.Spec, c.settings, c.observed)}
		c.byRevision[rev.Name] = entry
	}
	entry.withShortages = c.shortages.Apply(rev, entry.all)
	entry.shortagesVersion = version
	return entry.withShortages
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

// learn corrects the estimates of what instance types offer from real nodes, and reports whether that changed any.
func (c *typeCache) learn(s *cluster.Snapshot) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	fromNodes := c.learnFromNodes(s)
	fromPools := c.learnFromPools(s)
	corrected := fromNodes || fromPools
	maps.DeleteFunc(c.byRevision, func(name string, _ *revisionTypes) bool { return corrected || s.Revisions[name] == nil })
	return corrected
}

func (c *typeCache) learnFromNodes(s *cluster.Snapshot) (corrected bool) {
	nodes := slices.Clone(s.Nodes)
	for i, n := range s.Nodes {
		unchanged := i < len(c.lastNodes) && c.lastNodes[i] == n
		if unchanged || n.Claim == nil || n.Node == nil || c.learnedFrom[n.Claim.Name] == n.Node {
			continue
		}
		revision := s.Revisions[n.Claim.Spec.Revision]
		if revision == nil {
			// The next snapshot may have the revision, so the node must not count as unchanged then.
			nodes[i] = nil
			continue
		}
		var changed bool
		c.observed, changed = c.observed.With(&revision.Spec, n.Claim.Status.Instance, n.Node)
		c.learnedFrom[n.Claim.Name] = n.Node
		corrected = corrected || changed
	}
	c.lastNodes = nodes
	// Once most entries are of claims that have gone, all are dropped. Learning from a Node twice does no harm.
	if len(c.learnedFrom) > 2*len(s.Nodes) {
		clear(c.learnedFrom)
	}
	return corrected
}

// learnFromPools takes in what the pools' statuses remember of nodes that may be gone.
func (c *typeCache) learnFromPools(s *cluster.Snapshot) (corrected bool) {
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
