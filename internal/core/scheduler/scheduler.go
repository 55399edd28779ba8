package scheduler

import (
	"cmp"
	"slices"
	"sync"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Scheduler answers many questions about one snapshot. It is not safe for concurrent use.
type Scheduler struct {
	snapshot *cluster.Snapshot
	now      time.Time
	version  *version.Version
	daemons  func() []*daemon
	storage  func() *storage
	// replicaNodes is built on first need.
	replicaNodes func() cluster.ReplicaNodes
	// committed holds where earlier plans have put replicas.
	committed replicaHosts
	// failedMoves say which nodes some workloads are kept off.
	failedMoves cluster.FailedMoves

	pools     []*pool
	poolNamed map[string]*pool
	limits    limits
	// reserved counts the planned and unlaunched nodes of each capacity reservation.
	reserved map[string]int
	// tiers holds the templates that can launch, by falling weight. Within a tier, price decides.
	tiers  [][]*template
	stages []stage
	// softTaints is true if any node or pool has a PreferNoSchedule taint.
	softTaints bool

	// hosts holds the snapshot's nodes, in its order, and then the new ones.
	hosts []*host
	// fullestFirst orders the snapshot's nodes for placing pods.
	fullestFirst []*host
	hostOf       map[*cluster.Node]*host
	journal      []step

	topologies     map[string]*topology
	tallies        map[tallyKey]*tally
	talliesByLabel map[label][]*tally
	repellers      map[unique.Handle[string]]*tally
	talliesOfAll   []*tally
	daemonTallies  []*tally
	scopes         []*scope
	scopeByID      map[string]*scope

	classes map[string]*class
	// simulated holds the classes of the pods that simulations have moved, since they move each many times.
	simulated map[*cluster.Pod]*class
	lanes     map[string]*lane
	siteCount int

	// Buffers that every run reuses.
	key            []byte
	roomy, landing []*host
	scratch        host
	packer         packer
}

func newScheduler(snapshot *cluster.Snapshot, now time.Time) *Scheduler {
	s := &Scheduler{
		snapshot: snapshot, now: now, version: controlPlaneVersion(snapshot.KubernetesVersion),
		storage: sync.OnceValue(func() *storage { return newStorage(snapshot) }),
		limits:  newLimits(snapshot.Settings.Spec.Limits), poolNamed: map[string]*pool{}, reserved: map[string]int{},
		hostOf:     make(map[*cluster.Node]*host, len(snapshot.Nodes)),
		topologies: map[string]*topology{}, tallies: map[tallyKey]*tally{}, talliesByLabel: map[label][]*tally{}, scopeByID: map[string]*scope{},
		repellers: map[unique.Handle[string]]*tally{}, classes: map[string]*class{}, lanes: map[string]*lane{},
	}
	s.failedMoves = snapshot.FailedMoves()
	s.daemons = sync.OnceValue(s.newDaemons)
	s.committed = replicaHosts{}
	s.replicaNodes = sync.OnceValue(snapshot.ReplicaNodes)
	s.addPools()
	s.addHosts()
	return s
}

func (s *Scheduler) addPools() {
	var templates []*template
	for _, declared := range s.snapshot.Pools {
		p := &pool{
			Pool: declared, limits: newLimits(declared.Spec.Limits), avoided: v1.AvoidedZones(declared.NodePool, s.snapshot.Settings, s.now),
			zones: map[string]int{}, anchored: map[string]int{}, spare: map[string]*class{},
		}
		for rank := range p.Launch {
			p.templates = append(p.templates, newTemplate(p, rank))
			s.noteTaints(p.templates[rank].taints)
		}
		if !p.Closing() && p.BackedOff == "" {
			templates = append(templates, p.templates...)
		}
		s.pools, s.poolNamed[p.Name] = append(s.pools, p), p
	}
	order := func(a, b *template) int {
		return cmp.Or(cmp.Compare(b.pool.Spec.Weight, a.pool.Spec.Weight), cmp.Compare(a.rank, b.rank))
	}
	slices.SortStableFunc(templates, order)
	for i, t := range templates {
		if i == 0 || order(templates[i-1], t) != 0 {
			s.tiers = append(s.tiers, nil)
		}
		s.tiers[len(s.tiers)-1] = append(s.tiers[len(s.tiers)-1], t)
	}
	s.stages = stagesOf(len(s.tiers))
}

func (s *Scheduler) noteTaints(taints []corev1.Taint) {
	s.softTaints = s.softTaints || slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule })
}

func (s *Scheduler) addHosts() {
	hosts := make([]host, len(s.snapshot.Nodes))
	for i, n := range s.snapshot.Nodes {
		h := &hosts[i]
		h.id = int32(i)
		s.adopt(h, n)
		s.hosts, s.hostOf[n] = append(s.hosts, h), h
		s.enrol(h, 1)
		s.noteTaints(h.taints)
		for _, r := range n.InverseAntiAffinities {
			s.repeller(r)
		}
		if n.Claim != nil {
			s.charge(h.pool, new(n.Capacity()), 1)
			if id := n.Claim.Spec.Labels[v1.LabelReservationID]; id != "" && n.Claim.Status.Instance == nil {
				s.reserved[id]++
			}
		} else if pool := s.poolNamed[n.Labels()[v1.LabelNodePool]]; pool != nil {
			// It has lost its claim, and is about to get another.
			s.charge(pool, new(n.Capacity()), 1)
		}
	}
	s.fullestFirst = slices.Clone(s.hosts)
	slices.SortFunc(s.fullestFirst, func(a, b *host) int {
		return cmp.Or(cmp.Compare(a.shunned, b.shunned), cmp.Compare(bulk(&a.free), bulk(&b.free)), cmp.Compare(a.id, b.id))
	})
}

// Price returns what the node costs today, in dollars an hour. Where its offering is no
// longer listed, that is its price at launch.
func (s *Scheduler) Price(n *cluster.Node) float64 {
	p := s.poolNamed[n.Pool()]
	if p == nil || len(p.Launch) == 0 || n.Claim.Status.Instance == nil {
		return n.Price()
	}
	if p.byName == nil {
		p.byName = map[string]*catalog.InstanceType{}
		for _, t := range p.Launch[0].Types {
			p.byName[t.Shape.Name] = t
		}
	}
	instance := n.Claim.Status.Instance
	if t := p.byName[instance.Type]; t != nil {
		for _, o := range t.Offerings {
			if o.Zone == instance.Zone && o.CapacityType == instance.CapacityType && o.Labels[v1.LabelTenancy] == instance.Labels[v1.LabelTenancy] {
				return o.Price
			}
		}
	}
	return n.Price()
}
