// Package migrate moves a live cluster's work from Karpenter's nodes to Tenon's.
//
// It shows Karpenter's nodes to the disruption and rollout packages as drifted nodes of Tenon's pool of
// the same name, so the same budgets, waves and gates apply. The controller drains them, as it does its own.
// All state is in the cluster, so any later run can go on or abort.
//
// Start at Prepare, which previews a migration. Then read Next, which decides one step
// without I/O, and Migration.Run, which carries out the steps.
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
	// Starts are the moves that still count against a budget with a rate.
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

// Replacement is a claim of Tenon's, and how far it was seen to get.
// If it disappears, that tells whether its launch or its registration failed.
type Replacement struct {
	Name        string `json:"name"`
	ImageID     string `json:"imageID,omitempty"`
	Initialized bool   `json:"initialized,omitempty"`
}

// Busy reports whether nodes are moving or a wave is being judged. The pool's own nodes must not be consolidated meanwhile.
func (p *Progress) Busy() bool {
	return p.Rollout.Failure == nil && (len(p.Moves) > 0 || p.movedSinceBake() > 0)
}

// moveOf returns the move of one of Karpenter's claims, or nil.
func (p *Progress) moveOf(claim string) *Move {
	if i := slices.IndexFunc(p.Moves, func(m Move) bool { return m.Claim == claim }); i >= 0 {
		return &p.Moves[i]
	}
	return nil
}

// movedSinceBake returns how many nodes have moved since the last wave baked.
func (p *Progress) movedSinceBake() int32 {
	r := &p.Rollout
	if r.BakedWaves == 0 {
		return r.Done
	}
	return r.Done - r.Waves[r.BakedWaves-1]
}

// mergeKarpenterNodes returns the snapshot as it would be if Karpenter's nodes belonged to Tenon's pools of the
// same names, so that budgets, limits and blockers apply to them. Their claims exist only here.
func mergeKarpenterNodes(s *cluster.Snapshot, claims []Claim, pools map[string]Progress) *cluster.Snapshot {
	byNode := make(map[string]*Claim, len(claims))
	for i := range claims {
		byNode[claims[i].Node] = &claims[i]
	}
	merged := *s
	merged.Nodes = slices.Clone(s.Nodes)
	for i, n := range merged.Nodes {
		c := byNode[n.Name()]
		if c == nil || n.Claim != nil {
			continue
		}
		if progress, migrating := pools[c.pool()]; migrating {
			merged.Nodes[i] = cluster.NewNode(n.Node, placeholderClaim(c, n, &progress), n.Pods, nil, nil)
		}
	}
	return &merged
}

// placeholderClaim returns the claim that Karpenter's node would have if it were Tenon's.
func placeholderClaim(c *Claim, n *cluster.Node, progress *Progress) *v1.NodeClaim {
	f := cluster.ForeignDepartureOf(n.Node)
	f.Pool = c.pool()
	if last, ok := progress.CalledOff[c.Name]; ok {
		if f.Abandoned != nil {
			last.Moves = f.Abandoned.Moves
		}
		f.Abandoned = &last
	}
	move := progress.moveOf(c.Name)
	switch {
	case c.DeletionTimestamp != nil || n.Leaving():
		f.Departure = &v1.Departure{Reason: v1.ReasonDeleted, Phase: v1.PhaseDraining}
	case move != nil && f.Departure == nil:
		f.Departure = &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseReplacing, StartedAt: move.StartedAt, Action: c.Name}
		for _, r := range move.Replacements {
			f.Departure.Replacements = append(f.Departure.Replacements, r.Name)
		}
	}
	claim := f.PlaceholderClaim(n.Node)
	claim.ObjectMeta = c.ObjectMeta
	return claim
}

// splitByOwner sorts a pool's nodes in a merged snapshot into Karpenter's and Tenon's.
func splitByOwner(s *cluster.Snapshot, pool string) (karpenterNodes, tenonNodes []*cluster.Node) {
	for _, n := range s.NodesOf(pool) {
		if n.Foreign() {
			karpenterNodes = append(karpenterNodes, n)
		} else {
			tenonNodes = append(tenonNodes, n)
		}
	}
	return karpenterNodes, tenonNodes
}
