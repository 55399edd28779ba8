package rollout

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
)

// peers are the other pools whose target has the same class, resolved to the same launch inputs.
// They share the verdict on a change of that class: one tries it first, and if it fails there, all stop.
type peers struct {
	snapshot *cluster.Snapshot
	class    string
	pools    []*cluster.Pool
}

// peersOf returns no peers unless going from stable to target changes the class.
func peersOf(s *cluster.Snapshot, pool *v1.NodePool, stable, target *v1.NodePoolRevision) peers {
	found := peers{snapshot: s}
	if !changesClass(pool, stable, target) {
		return found
	}
	found.class = target.Spec.Template.Spec.NodeClassRef.Name
	for _, other := range s.Pools {
		theirs := s.Revisions[other.Status.Rollout.TargetRevision]
		if other.Name == pool.Name || other.Closing() || theirs == nil {
			continue
		}
		if theirs.Spec.Template.Spec.NodeClassRef.Name == found.class && len(drift.ClassChanges(&theirs.Spec, &target.Spec, nil)) == 0 {
			found.pools = append(found.pools, other)
		}
	}
	return found
}

func changesClass(pool *v1.NodePool, stable, target *v1.NodePoolRevision) bool {
	return stable != nil && target != nil && stable != target && len(drift.ClassChanges(&stable.Spec, &target.Spec, pool.Spec.Rollout.Ignore)) > 0
}

// rollsOutClass reports whether the peer is rolling out this change of the class, and not only a change of its own.
func (p peers) rollsOutClass(peer *cluster.Pool) bool {
	s := &peer.Status.Rollout
	return s.StartedAt != nil && changesClass(peer.NodePool, p.snapshot.Revisions[s.StableRevision], p.snapshot.Revisions[s.TargetRevision])
}

// failedPeer returns a peer whose own gates have failed the change, or nil.
func (p peers) failedPeer() *cluster.Pool {
	for _, peer := range p.pools {
		if failedOwnGates(peer.Status.Rollout.Failure) && p.rollsOutClass(peer) {
			return peer
		}
	}
	return nil
}

// anyBaked reports whether a peer has baked a wave of the change.
func (p peers) anyBaked() bool {
	return slices.ContainsFunc(p.pools, func(peer *cluster.Pool) bool {
		s := &peer.Status.Rollout
		switch {
		case peer.Spec.Rollout.Strategy == v1.StrategyImmediate:
			return false
		case p.rollsOutClass(peer):
			return s.BakedWaves > 0 && s.Failure == nil
		case len(peer.Status.History) == 0:
			return false
		}
		last := peer.Status.History[len(peer.Status.History)-1]
		return last.Outcome == v1.OutcomeComplete && last.Revision == s.TargetRevision
	})
}

// canaryPeer names the peer that is trying the change first, or returns "". One that is paused, held, late or still
// waiting for its turn keeps nobody waiting.
func (p peers) canaryPeer(now time.Time) string {
	if p.anyBaked() {
		return ""
	}
	for _, peer := range p.pools {
		s := &peer.Status.Rollout
		inFirstWave := s.Wave == 1 && s.BakedWaves == 0 && s.Failure == nil && !s.Phase.Held()
		triesChange := inFirstWave && p.rollsOutClass(peer) && canaryStarted(p.snapshot, peer.NodePool)
		if triesChange && now.Before(peerWaitDeadline(p.snapshot, peer.NodePool, now)) {
			return peer.Name
		}
	}
	return ""
}

// canaryStarted reports whether the pool has a canary, or has begun to remove a released node.
func canaryStarted(s *cluster.Snapshot, pool *v1.NodePool) bool {
	status := &pool.Status.Rollout
	return len(status.Canaries) > 0 || slices.ContainsFunc(status.ReleasedNodes, func(name string) bool {
		n := s.Node(name)
		return n == nil || n.Leaving()
	})
}

func (r *rollout) peers() peers {
	return peersOf(r.snapshot, r.pool.NodePool, r.stable, r.target)
}

// awaitedPool returns the pool whose verdict this one waits for, or "".
func (r *rollout) awaitedPool() string {
	if !r.gated() || canaryStarted(r.snapshot, r.pool.NodePool) {
		return ""
	}
	return r.peers().canaryPeer(r.now)
}

// sharedFailure returns the failure that this pool takes over from a peer, unless the user has retried here since.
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

// sharedVerdictLifted reports whether this pool has taken over a peer's failure, and that peer has been retried.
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

// peerWaitTimeout is how late a pool's first wave may be before its peers go ahead, so that one stuck pool does not hold all.
const peerWaitTimeout = time.Hour

// peerWaitDeadline returns when other pools stop waiting for this pool's first wave.
func peerWaitDeadline(snapshot *cluster.Snapshot, pool *v1.NodePool, now time.Time) time.Time {
	s := &pool.Status.Rollout
	if s.BakeStartedAt != nil {
		return BakeEnd(&pool.Spec.Rollout, s).Add(peerWaitTimeout)
	}
	// The wave may have waited long for a window, so the time counts from its first launch or departure.
	began := now
	for _, name := range slices.Concat(s.Canaries, s.ReleasedNodes) {
		n := snapshot.Node(name)
		if n == nil {
			continue
		}
		switch departure := n.Departure(); {
		case slices.Contains(s.Canaries, name) && n.Created().Before(began):
			began = n.Created()
		case departure != nil && departure.StartedAt.Time.Before(began):
			began = departure.StartedAt.Time
		}
	}
	return began.Add(peerWaitTimeout)
}
