package termination

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// crdCheckInterval is how often a deleted claim that is already draining is checked against its CRD, which takes an
// uncached read. Such a claim keeps a deleted CRD from going, while its drain may wait for ever for a new node,
// since no claim can be created meanwhile.
const crdCheckInterval = 10 * time.Second

// handleDeletions responds to the claims and Nodes that someone has deleted. A single deletion starts a drain, after
// deletionWait has shown it to be single. A bulk deletion is more often an accident than a wish, so it must not drain
// many nodes at once: deleted claims are dropped and their nodes adopted, and deleted Nodes are replaced gradually.
func (p *pass) handleDeletions(ctx context.Context) {
	readCRD := sync.OnceValues(func() (kube.CRD, error) { return kube.ReadCRD(ctx, p.apiReader, v1.KindNodeClaim) })
	allDeletions := sync.OnceValue(func() deletions { return deletionsOf(p.snapshot) })
	crdCheckDue := p.now.Sub(p.memory.crdCheckedAt) >= crdCheckInterval
	if crdCheckDue {
		p.memory.crdCheckedAt = p.now
	}
	for _, n := range p.snapshot.Nodes {
		if !deletionNeedsResponse(n) {
			continue
		}
		if cannotBeHastened(n.Departure()) && !crdCheckDue {
			p.timer.requeueAt(p.memory.crdCheckedAt.Add(crdCheckInterval))
			continue
		}
		deletedAt := p.snapshot.DeletedAt(n)
		if !deletedAt.IsZero() && !p.timer.dueOrRequeue(allDeletions().decideAt(deletedAt)) {
			continue
		}
		p.addTask(func() error { return p.handleDeletion(ctx, n, readCRD, allDeletions) })
	}
}

// deletionNeedsResponse reports whether the claim or Node of a launched node is deleted, and may still need a response.
func deletionNeedsResponse(n *cluster.Node) bool {
	if !claims.HasInstance(n) || n.Foreign() {
		return false
	}
	d := n.Departure()
	if n.Claim.DeletionTimestamp != nil {
		isTerminating := d != nil && d.Phase == v1.PhaseTerminating
		return controllerutil.ContainsFinalizer(n.Claim, v1.Finalizer) && !isTerminating
	}
	return n.Node != nil && n.Node.DeletionTimestamp != nil && !cannotBeHastened(d) && !n.Claim.Reached(v1.ConditionNodeDeleted)
}

func (p *pass) handleDeletion(ctx context.Context, n *cluster.Node, readCRD func() (kube.CRD, error), allDeletions func() deletions) error {
	claimDeleted := n.Claim.DeletionTimestamp != nil
	// DeletedAt is zero for a node that is not in service.
	deletedAt := p.snapshot.DeletedAt(n)
	inService := !deletedAt.IsZero()
	worthAdopting := inService || n.Claim.Reached(v1.ConditionInitialized)
	if claimDeleted && worthAdopting {
		crd, err := readCRD()
		if err != nil {
			return err
		}
		if crd.CausedDeletionOf(n.Claim) {
			return p.dropClaimForAdoption(ctx, n, "The NodeClaim CRD was deleted, so the node stays and is adopted again")
		}
	}
	if cannotBeHastened(n.Departure()) {
		return nil
	}
	if inService {
		// Tenon gives a claim no owner. If a restore has given it a dangling one, Kubernetes' garbage collector deletes it.
		garbageCollected := claimDeleted && len(n.Claim.OwnerReferences) > 0
		likelyAccident := garbageCollected || allDeletions().isBulk(deletedAt)
		if likelyAccident && !p.isIdle(n) {
			if claimDeleted {
				return p.dropClaimForAdoption(ctx, n,
					"The claim was deleted with others or with an owner, so the node stays and is adopted again; to remove several nodes, delete their Nodes")
			}
			return p.markNodeDeleted(ctx, n)
		}
	}
	message := "the Node was deleted"
	if claimDeleted {
		message = "the claim was deleted"
	}
	_, err := p.claims.StartDeparture(ctx, n.Claim, v1.Departure{Reason: v1.ReasonDeleted, Message: message})
	return err
}

// isIdle reports whether nothing is lost with the node, and nothing would be launched in its place.
func (p *pass) isIdle(n *cluster.Node) bool {
	pool := p.pool(n)
	// A pod that is marked deleted may still run, above all on a node that cannot be reached.
	hasWork := slices.ContainsFunc(n.Pods, func(pod *cluster.Pod) bool { return !pod.Daemon() && !pod.Static() })
	mayBeSpareCapacity := pool != nil && pool.KeepsSpareCapacity()
	return !hasWork && !mayBeSpareCapacity && p.localVolumes()[n.Name()] == nil
}

// dropClaimForAdoption removes a deleted claim and leaves its instance running. The node is then adopted:
// it gets a new claim, which takes the old name from the annotation.
func (p *pass) dropClaimForAdoption(ctx context.Context, n *cluster.Node, why string) error {
	err := p.patchNode(ctx, n, func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.AnnotationNodeClaim, n.Claim.Name)
	})
	if err != nil {
		return err
	}
	return p.claims.Drop(ctx, n.Claim, why)
}

// markNodeDeleted has the disruption controller replace the node within its pool's disruption budgets.
// The node cannot stay for good, since a deletion cannot be undone and a kubelet registers only once.
func (p *pass) markNodeDeleted(ctx context.Context, n *cluster.Node) error {
	const why = "Several Nodes were deleted at once, so each is replaced within the disruption budgets"
	changed, err := p.claims.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
		kube.SetCondition(&c.Status.Conditions, v1.ConditionNodeDeleted, true, v1.ConditionNodeDeleted, why)
		return true
	})
	if changed {
		p.claims.Announce(n.Claim, corev1.EventTypeWarning, v1.ConditionNodeDeleted, why)
	}
	return err
}
