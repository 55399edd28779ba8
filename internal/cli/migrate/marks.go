package migrate

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// annotationOurs is on the pools that a migration created, and on the claims whose shield is a migration's.
const annotationOurs = "tenon.sh/migration"

// markNodes puts the candidate taint on the Nodes of Karpenter's pool, or takes it off.
// The taint keeps evicted pods, and Tenon's consolidation, from filling them.
// A node that loses it is opened to Jobs as well.
func markNodes(ctx context.Context, patcher kube.Patcher, s *cluster.Snapshot, claims []Claim, pool string, wanted bool) error {
	old, _ := sides(view(s, claims, map[string]Progress{pool: {}}), pool)
	for _, n := range old {
		if n.IsDisruptionCandidate() == wanted && (wanted || !n.ClosedToJobs()) {
			continue
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name()}}
		err := patchLatest(ctx, patcher, node, func() {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintCandidate })
			if wanted {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintCandidate, Effect: corev1.TaintEffectPreferNoSchedule})
			} else {
				cluster.SetClosedToJobs(node, false)
			}
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// shieldClaims keeps the nodes of Tenon's pool from being consolidated, or lets them be again.
func shieldClaims(ctx context.Context, patcher kube.Patcher, s *cluster.Snapshot, pool string, wanted bool) error {
	for _, n := range s.NodesOf(pool) {
		ours := metav1.HasAnnotation(n.Claim.ObjectMeta, annotationOurs)
		if ours == wanted || !ours && metav1.HasAnnotation(n.Claim.ObjectMeta, v1.AnnotationKarpenterDoNotConsolidate) {
			continue
		}
		claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: n.Claim.Name}}
		err := patchLatest(ctx, patcher, claim, func() { shield(claim, wanted) })
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func shield(claim *v1.NodeClaim, wanted bool) {
	for _, key := range []string{annotationOurs, v1.AnnotationKarpenterDoNotConsolidate} {
		if delete(claim.Annotations, key); wanted {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, "true")
		}
	}
}
