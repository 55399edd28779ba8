package launch

import (
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// uses holds the IDs of instances that a replay must not take for a surplus. A claim can be lost after
// its node has opened to pods, and such a node is adopted or drained like any orphan.
type uses struct{ claimed, open sets.Set[string] }

func usesOf(s *cluster.Snapshot) uses {
	u := uses{claimed: sets.New[string](), open: sets.New[string]()}
	for _, n := range s.Nodes {
		if n.Claim != nil && n.Claim.Status.Instance != nil {
			u.claimed.Insert(n.Claim.Status.Instance.ID)
		}
		if n.Node != nil && !cluster.HasTaint(n.Node, v1.TaintUnregistered) {
			u.open.Insert(v1.InstanceID(n.Node.Spec.ProviderID))
		}
	}
	return u
}
