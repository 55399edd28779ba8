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

// rollsOutClass reports whether the peer's rollout is one of this change of the class, and not of something of its own.
func (p peers) rollsOutClass(peer *cluster.Pool) bool {
	s := &peer.Status.Rollout
	return s.StartedAt != nil && changesClass(peer.NodePool, p.snapshot.Revisions[s.StableRevision], p.snapshot.Revisions[s.TargetRevision])
}

// failedPeer returns a peer whose own gates have failed the change.
func (p peers) failedPeer() *cluster.Pool {
	for _, peer := range p.pools {
		if failure := peer.Status.Rollout.Failure; failure != nil && failure.NodePool == "" && !undoneByUser(failure) && p.rollsOutClass(peer) {
			return peer
		}
	}
	return nil
}

// anyBaked reports whether a peer has baked a wave of the change.
func (p peers) anyBaked() bool {
	return slices.ContainsFunc(p.pools, func(peer *cluster.Pool) bool {
		s := &peer.Status.Rollout
		if p.rollsOutClass(peer) {
			return s.BakedWaves > 0 && s.Failure == nil && peer.Spec.Rollout.Strategy != v1.StrategyImmediate
		}
		history := peer.Status.History
		return len(history) > 0 && history[len(history)-1].Outcome == v1.OutcomeComplete && history[len(history)-1].Revision == s.TargetRevision &&
			peer.Spec.Rollout.Strategy != v1.StrategyImmediate
	})
}

// canaryPeer returns the peer whose canary is under way, or "". One that is paused, held or still
// waiting for its turn keeps nobody waiting.
func (p peers) canaryPeer(now time.Time) string {
	if p.anyBaked() {
		return ""
	}
	for _, peer := range p.pools {
		s := &peer.Status.Rollout
		if s.Wave == 1 && s.BakedWaves == 0 && s.Failure == nil && !s.Phase.Held() && p.rollsOutClass(peer) && canaryStarted(p.snapshot, peer.NodePool) &&
			now.Before(peerWaitDeadline(p.snapshot, peer.NodePool, now)) {
			return peer.Name
		}
	}
	return ""
}

// canaryStarted reports whether the pool has put a node at stake.
func canaryStarted(s *cluster.Snapshot, pool *v1.NodePool) bool {
	status := &pool.Status.Rollout
	return len(status.Canaries) > 0 || slices.ContainsFunc(status.ReleasedNodes, func(name string) bool {
		n := s.Node(name)
		return n == nil || n.Leaving()
	})
}

func (r *rollout) peers() peers {
	return peersOf(r.Snapshot, r.Pool.NodePool, r.stable, r.target)
}

// awaitedPool returns the pool whose verdict this one waits for, or "".
func (r *rollout) awaitedPool() string {
	if !r.gated() || canaryStarted(r.Snapshot, r.Pool.NodePool) {
		return ""
	}
	return r.peers().canaryPeer(r.Now)
}

func (r *rollout) sharedFailure() *v1.RolloutFailure {
	peer := r.peers().failedPeer()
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
func (r *rollout) sharedVerdictLifted() bool {
	failure := r.status.Failure
	if failure == nil || failure.Reason != v1.FailureSharedVerdict {
		return false
	}
	peers := r.peers()
	return peers.failedPeer() == nil && slices.ContainsFunc(peers.pools, func(peer *cluster.Pool) bool {
		return peer.Name == failure.NodePool && peer.Status.Rollout.Failure == nil
	})
}

// peerWaitDeadline is when a first wave has taken so long that other pools stop waiting for it.
func peerWaitDeadline(snapshot *cluster.Snapshot, pool *v1.NodePool, now time.Time) time.Time {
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
