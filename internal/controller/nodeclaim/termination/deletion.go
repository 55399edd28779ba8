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
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// crdPeriod is how often the CRD is read for the sake of deleted claims that are draining.
const crdPeriod = 10 * time.Second

// judgeDeletions decides what each deleted claim or Node asks for. Only one that was deleted by itself is drained at once.
func (p *pass) judgeDeletions(ctx context.Context) {
	crd := sync.OnceValues(func() (kube.CRD, error) { return kube.ReadCRD(ctx, p.APIReader, v1.KindNodeClaim) })
	others := sync.OnceValue(func() deletions { return deletionsOf(p.snapshot) })
	crdDue := p.now.Sub(p.crdReadAt) >= crdPeriod
	if crdDue {
		p.crdReadAt = p.now
	}
	for _, n := range p.snapshot.Nodes {
		if !deleted(n) {
			continue
		}
		// A drain that keeps a deleted CRD from going could wait for ever for a node that cannot be claimed.
		if urgent(n.Claim.Status.Departure) && !crdDue {
			p.reached(p.crdReadAt.Add(crdPeriod))
			continue
		}
		if at := p.snapshot.DeletedAt(n); !at.IsZero() && !p.reached(others().judgedAt(at)) {
			continue
		}
		p.do(func() error { return p.judgeDeletion(ctx, n, crd, others) })
	}
}

// deleted reports whether the claim or Node of a launched node is deleted, and that may still call for something.
func deleted(n *cluster.Node) bool {
	if n.Claim == nil || n.Foreign() || n.Claim.Status.Instance == nil {
		return false
	}
	d := n.Claim.Status.Departure
	if n.Claim.DeletionTimestamp != nil {
		return controllerutil.ContainsFinalizer(n.Claim, v1.Finalizer) && (d == nil || d.Phase != v1.PhaseTerminating)
	}
	return n.Node != nil && n.Node.DeletionTimestamp != nil && !urgent(d) && !n.Claim.Reached(v1.ConditionNodeDeleted)
}

// urgent reports whether a departure is as urgent as one that a deletion or teardown would start.
func urgent(d *v1.Departure) bool {
	return d != nil && (d.Phase == v1.PhaseTerminating || !d.Reason.Voluntary() && d.Phase != v1.PhaseReplacing)
}

func (p *pass) judgeDeletion(ctx context.Context, n *cluster.Node, readCRD func() (kube.CRD, error), others func() deletions) error {
	at, claimDeleted := p.snapshot.DeletedAt(n), n.Claim.DeletionTimestamp != nil
	if claimDeleted && (n.Claim.Reached(v1.ConditionInitialized) || !at.IsZero()) {
		crd, err := readCRD()
		if err != nil {
			return err
		}
		if crd.CausedDeletionOf(n.Claim) {
			return p.releaseForAdoption(ctx, n, "The NodeClaim CRD was deleted, so the node stays and is adopted again")
		}
	}
	// Tenon gives a claim no owner. One that a restore has left dangling has the garbage collector delete the claim.
	collected := claimDeleted && len(n.Claim.OwnerReferences) > 0
	stays := !at.IsZero() && (collected || others().together(at)) && !p.idle(n)
	switch {
	case urgent(n.Claim.Status.Departure):
		return nil
	case stays && claimDeleted:
		return p.releaseForAdoption(ctx, n,
			"The claim was deleted with others or with an owner, so the node stays and is adopted again; to remove several nodes, delete their Nodes")
	case stays:
		return p.markNodeDeleted(ctx, n)
	}
	message := "the Node was deleted"
	if claimDeleted {
		message = "the claim was deleted"
	}
	_, err := p.Claims.StartDeparture(ctx, n.Claim, v1.Departure{Reason: v1.ReasonDeleted, Message: message})
	return err
}

// idle reports whether nothing is lost with the node, and nothing would be launched in its place.
func (p *pass) idle(n *cluster.Node) bool {
	pool := p.pool(n)
	// A pod that is marked deleted may still run, above all on a node that cannot be reached.
	hasWork := slices.ContainsFunc(n.Pods, func(pod *cluster.Pod) bool { return !pod.Daemon() && !pod.Static() })
	return !hasWork && (pool == nil || !pool.KeepsSpareCapacity()) && p.localVolumes()[n.Name()] == nil
}

// releaseForAdoption lets a deleted claim go and leaves its instance running. The next claim gets the same name.
func (p *pass) releaseForAdoption(ctx context.Context, n *cluster.Node, why string) error {
	err := p.editNode(ctx, n, func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.AnnotationNodeClaim, n.Claim.Name)
	})
	if err != nil {
		return err
	}
	return p.Claims.Drop(ctx, n.Claim, why)
}

// markNodeDeleted leaves the node to the arbiter. It cannot stay, since a deletion cannot be taken
// back and a kubelet registers only once.
func (p *pass) markNodeDeleted(ctx context.Context, n *cluster.Node) error {
	const why = "Several Nodes were deleted at once, so each is replaced within the disruption budgets"
	changed, err := p.Claims.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
		kube.SetCondition(&c.Status.Conditions, v1.ConditionNodeDeleted, true, v1.ConditionNodeDeleted, why)
		return true
	})
	if changed {
		p.Claims.Announce(n.Claim, corev1.EventTypeWarning, v1.ConditionNodeDeleted, why)
	}
	return err
}
