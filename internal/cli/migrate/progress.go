// Package migrate moves a live cluster's work from Karpenter's nodes to Tenon's. Next decides,
// with the arbiter and the gates of rollouts, and a Migration carries that out. The pods are
// moved by the controller, as those of its own nodes are. All state is in the cluster,
// so that any later run can go on or take it back.
package migrate

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// Claim is the part of a NodeClaim of Karpenter's that a migration reads.
type Claim struct {
	metav1.ObjectMeta
	// Node is empty until the instance has registered.
	Node string
}

func (c *Claim) pool() string { return c.Labels[v1.LabelKarpenterNodePool] }

// Progress is how far one pool has got. It is stored as JSON.
type Progress struct {
	Rollout v1.RolloutProgress `json:"rollout"`
	Moves   []Move             `json:"moves,omitempty"`
	// Starts are the moves that a rate may still count.
	Starts []disruption.Start `json:"starts,omitempty"`
	// Failures are the replacements that did not become nodes.
	Failures []backoff.Failure `json:"failures,omitempty"`
	// CalledOff holds, by claim, the moves that may not be tried again yet.
	CalledOff map[string]v1.Abandonment `json:"calledOff,omitempty"`
}

// Move is one of Karpenter's nodes on its way out. Once its replacements are up, the rest is
// recorded in a cluster.ForeignDeparture on its Node.
type Move struct {
	Claim        string        `json:"claim"`
	StartedAt    metav1.Time   `json:"startedAt"`
	Replacements []Replacement `json:"replacements,omitempty"`
}

// Replacement is a claim of Tenon's, and how far it was seen to get. That tells why it is gone, should it go.
type Replacement struct {
	Name        string `json:"name"`
	ImageID     string `json:"imageID,omitempty"`
	Initialized bool   `json:"initialized,omitempty"`
}

// Busy reports whether nodes are moving or a wave is being judged. The pool's own nodes must not be consolidated meanwhile.
func (p *Progress) Busy() bool {
	return p.Rollout.Failure == nil && (len(p.Moves) > 0 || p.unproven() > 0)
}

// unproven returns how many nodes have moved since the last wave baked.
func (p *Progress) unproven() int32 {
	r := &p.Rollout
	if r.BakedWaves == 0 {
		return r.Done
	}
	return r.Done - r.Waves[r.BakedWaves-1]
}

// view returns the snapshot as it would be if Karpenter's nodes belonged to Tenon's pools of the
// same names, so that budgets, limits and blockers apply to them. Their claims exist only here.
func view(s *cluster.Snapshot, claims []Claim, pools map[string]Progress) *cluster.Snapshot {
	byNode := make(map[string]*Claim, len(claims))
	for i := range claims {
		byNode[claims[i].Node] = &claims[i]
	}
	seen := *s
	seen.Nodes = slices.Clone(s.Nodes)
	for i, n := range seen.Nodes {
		c := byNode[n.Name()]
		if c == nil || n.Claim != nil {
			continue
		}
		if progress, migrating := pools[c.pool()]; migrating {
			seen.Nodes[i] = cluster.NewNode(n.Node, standIn(c, n, &progress), n.Pods, nil, nil)
		}
	}
	return &seen
}

func standIn(c *Claim, n *cluster.Node, progress *Progress) *v1.NodeClaim {
	f := cluster.ForeignDepartureOf(n.Node)
	f.Pool = c.pool()
	if last, ok := progress.CalledOff[c.Name]; ok {
		if f.Abandoned != nil {
			last.Moves = f.Abandoned.Moves
		}
		f.Abandoned = &last
	}
	switch i := slices.IndexFunc(progress.Moves, func(m Move) bool { return m.Claim == c.Name }); {
	case c.DeletionTimestamp != nil || n.Leaving():
		f.Departure = &v1.Departure{Reason: v1.ReasonDeleted, Phase: v1.PhaseDraining}
	case i >= 0 && f.Departure == nil:
		f.Departure = &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseReplacing, StartedAt: progress.Moves[i].StartedAt, Action: c.Name}
		for _, r := range progress.Moves[i].Replacements {
			f.Departure.Replacements = append(f.Departure.Replacements, r.Name)
		}
	}
	claim := f.PlaceholderClaim(n.Node)
	claim.ObjectMeta = c.ObjectMeta
	return claim
}

// sides sorts a pool's nodes in a view into Karpenter's and Tenon's.
func sides(s *cluster.Snapshot, pool string) (old, fresh []*cluster.Node) {
	for _, n := range s.NodesOf(pool) {
		if n.Foreign() {
			old = append(old, n)
		} else {
			fresh = append(fresh, n)
		}
	}
	return old, fresh
}
