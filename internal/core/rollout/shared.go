package rollout

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
)

// peers are the other pools that have the same class, resolved to the same launch inputs, as their target.
type peers struct {
	snapshot *cluster.Snapshot
	class    string
	pools    []*cluster.Pool
}

// peersOf returns none unless the step from stable to target changes the class.
func peersOf(s *cluster.Snapshot, pool *v1.NodePool, stable, target *v1.NodePoolRevision) peers {
	found := peers{snapshot: s}
	if !changesClass(pool, stable, target) {
		return found
	}
	found.class = target.Spec.Template.Spec.NodeClassRef.Name
	for _, other := range s.Pools {
		theirs := s.Revisions[other.Status.Rollout.TargetRevision]
		if other.Name != pool.Name && !other.Closing() && theirs != nil && theirs.Spec.Template.Spec.NodeClassRef.Name == found.class &&
			len(drift.ClassChanges(&theirs.Spec, &target.Spec, nil)) == 0 {
			found.pools = append(found.pools, other)
		}
	}
	return found
}

func changesClass(pool *v1.NodePool, stable, target *v1.NodePoolRevision) bool {
	return stable != nil && target != nil && stable != target && len(drift.ClassChanges(&stable.Spec, &target.Spec, pool.Spec.Rollout.Ignore)) > 0
}

// rolling reports whether the peer's rollout is one of this change of the class, and not of something of its own.
func (p peers) rolling(peer *cluster.Pool) bool {
	s := &peer.Status.Rollout
	return s.StartedAt != nil && changesClass(peer.NodePool, p.snapshot.Revisions[s.StableRevision], p.snapshot.Revisions[s.TargetRevision])
}

// condemning returns a peer whose own gates have failed the change.
func (p peers) condemning() *cluster.Pool {
	for _, peer := range p.pools {
		if failure := peer.Status.Rollout.Failure; failure != nil && failure.NodePool == "" && !undone(failure) && p.rolling(peer) {
			return peer
		}
	}
	return nil
}

// proven reports whether a peer has baked a wave of the change.
func (p peers) proven() bool {
	return slices.ContainsFunc(p.pools, func(peer *cluster.Pool) bool {
		s := &peer.Status.Rollout
		if p.rolling(peer) {
			return s.BakedWaves > 0 && s.Failure == nil && peer.Spec.Rollout.Strategy != v1.StrategyImmediate
		}
		history := peer.Status.History
		return len(history) > 0 && history[len(history)-1].Outcome == v1.OutcomeComplete && history[len(history)-1].Revision == s.TargetRevision &&
			peer.Spec.Rollout.Strategy != v1.StrategyImmediate
	})
}

// scout returns the peer whose canary is under way, or "". One that is paused, held or still
// waiting for its turn keeps nobody waiting.
func (p peers) scout(now time.Time) string {
	if p.proven() {
		return ""
	}
	for _, peer := range p.pools {
		s := &peer.Status.Rollout
		if s.Wave == 1 && s.BakedWaves == 0 && s.Failure == nil && !s.Phase.Held() && p.rolling(peer) && underWay(p.snapshot, peer.NodePool) &&
			now.Before(scoutDeadline(p.snapshot, peer.NodePool, now)) {
			return peer.Name
		}
	}
	return ""
}

// underWay reports whether the pool has put a node at stake.
func underWay(s *cluster.Snapshot, pool *v1.NodePool) bool {
	status := &pool.Status.Rollout
	return len(status.Canaries) > 0 || slices.ContainsFunc(status.ReleasedNodes, func(name string) bool {
		n := s.Node(name)
		return n == nil || n.Leaving()
	})
}

func (r *run) peers() peers {
	return peersOf(r.Snapshot, r.Pool.NodePool, r.stable, r.target)
}

// awaitedPool returns the pool whose verdict this one waits for, or "".
func (r *run) awaitedPool() string {
	if !r.gated() || underWay(r.Snapshot, r.Pool.NodePool) {
		return ""
	}
	return r.peers().scout(r.Now)
}

func (r *run) sharedFailure() *v1.RolloutFailure {
	peer := r.peers().condemning()
	if peer == nil {
		return nil
	}
	failure := peer.Status.Rollout.Failure
	if r.status.Retried && !failure.At.After(r.status.StartedAt.Time) {
		return nil
	}
	return &v1.RolloutFailure{
		Reason: v1.FailureSharedVerdict, NodePool: peer.Name,
		Message: "The same change of the class failed in NodePool " + peer.Name + ": " + failure.Message,
	}
}

// sharedVerdictLifted reports whether the pool in which the verdict fell has been retried.
func (r *run) sharedVerdictLifted() bool {
	failure := r.status.Failure
	if failure == nil || failure.Reason != v1.FailureSharedVerdict {
		return false
	}
	peers := r.peers()
	return peers.condemning() == nil && slices.ContainsFunc(peers.pools, func(peer *cluster.Pool) bool {
		return peer.Name == failure.NodePool && peer.Status.Rollout.Failure == nil
	})
}

// scoutDeadline is when a first wave has taken so long that other pools stop waiting for it.
func scoutDeadline(snapshot *cluster.Snapshot, pool *v1.NodePool, now time.Time) time.Time {
	const allowance = time.Hour
	s := &pool.Status.Rollout
	if s.BakeStartedAt != nil {
		return paceOf(&pool.Spec.Rollout, len(s.Waves)).bakeEnd(s.WaveStartedAt.Time, s.BakeStartedAt.Time).Add(allowance)
	}
	// The wave may have waited long for a window, so the time counts from its first move.
	began := now
	for _, name := range slices.Concat(s.Canaries, s.ReleasedNodes) {
		n := snapshot.Node(name)
		switch {
		case n == nil:
		case slices.Contains(s.Canaries, name) && n.Created().Before(began):
			began = n.Created()
		case n.Claim.Status.Departure != nil && n.Claim.Status.Departure.StartedAt.Time.Before(began):
			began = n.Claim.Status.Departure.StartedAt.Time
		}
	}
	return began.Add(allowance)
}
