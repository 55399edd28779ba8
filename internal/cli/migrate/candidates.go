package migrate

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// annotationMigration is on the pools that a migration created, and on the claims that it keeps from consolidation.
const annotationMigration = "tenon.sh/migration"

// setCandidateTaints puts the candidate taint on the Nodes of Karpenter's pool, or takes it off.
// The taint keeps evicted pods, and Tenon's consolidation, from filling them.
// A node that loses it is opened to Jobs as well.
func setCandidateTaints(ctx context.Context, patcher kube.Patcher, s *cluster.Snapshot, claims []Claim, pool string, wanted bool) error {
	karpenterNodes, _ := splitByOwner(mergeKarpenterNodes(s, claims, map[string]Progress{pool: {}}), pool)
	for _, n := range karpenterNodes {
		mustOpenToJobs := !wanted && n.ClosedToJobs()
		if n.IsDisruptionCandidate() == wanted && !mustOpenToJobs {
			continue
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name()}}
		err := patchLatest(ctx, patcher, node, func() {
			cluster.SetDisruptionCandidate(node, wanted)
			if !wanted {
				cluster.SetClosedToJobs(node, false)
			}
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// blockConsolidation keeps the nodes of Tenon's pool from being consolidated, or lets them be again.
func blockConsolidation(ctx context.Context, patcher kube.Patcher, s *cluster.Snapshot, pool string, wanted bool) error {
	for _, n := range s.NodesOf(pool) {
		ours := metav1.HasAnnotation(n.Claim.ObjectMeta, annotationMigration)
		setByUser := !ours && metav1.HasAnnotation(n.Claim.ObjectMeta, v1.AnnotationKarpenterDoNotConsolidate)
		if ours == wanted || setByUser {
			continue
		}
		claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: n.Claim.Name}}
		err := patchLatest(ctx, patcher, claim, func() { setDoNotConsolidate(claim, wanted) })
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func setDoNotConsolidate(claim *v1.NodeClaim, wanted bool) {
	for _, key := range []string{annotationMigration, v1.AnnotationKarpenterDoNotConsolidate} {
		delete(claim.Annotations, key)
		if wanted {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, "true")
		}
	}
}
