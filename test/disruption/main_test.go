// Package disruption_test checks, on a real control plane, why nodes go and what holds them back.
package disruption_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// eager returns a pool that consolidates within a second and replaces drifted nodes at once.
func eager(h *harness.Test, instanceTypes ...string) *v1.NodePool {
	pool := h.Pool(instanceTypes...)
	pool.Spec.Disruption.ConsolidateAfter = "1s"
	pool.Spec.Rollout.Strategy = v1.StrategyImmediate
	return pool
}

func scale(h *harness.Test, deployment *appsv1.Deployment, replicas int32) {
	h.Update(deployment, func() { deployment.Spec.Replicas = &replicas })
}

func waitGone(h *harness.Test, claims []v1.NodeClaim) {
	for i := range claims {
		h.WaitGone(&claims[i])
	}
}

// waitBlocked waits until one of the pool's claims is blocked for the reason, and returns it.
func waitBlocked(h *harness.Test, pool, reason string) (claim v1.NodeClaim) {
	h.T.Helper()
	h.Until("a claim blocked by "+reason, func() bool {
		return slices.ContainsFunc(h.Claims(pool), func(c v1.NodeClaim) bool {
			claim = c
			return c.Status.Blocker != nil && c.Status.Blocker.Reason == reason
		})
	})
	return claim
}

// watchDrains fails the test if more than limit of the pool's nodes leave at once, or if one is
// drained before its replacements are initialized. It sees every version of every claim.
func watchDrains(h *harness.Test, pool string, limit int) {
	watch, err := h.Client.Watch(h.T.Context(), &v1.NodeClaimList{}, client.HasLabels{v1.LabelNodePool})
	require.NoError(h.T, err)
	done := make(chan struct{})
	h.T.Cleanup(func() {
		watch.Stop()
		<-done
	})
	go func() {
		defer close(done)
		leaving, initialized := map[string]bool{}, map[string]bool{}
		for event := range watch.ResultChan() {
			claim, ok := event.Object.(*v1.NodeClaim)
			if !ok {
				continue
			}
			initialized[claim.Name] = claim.Reached(v1.ConditionInitialized)
			d := claim.Status.Departure
			delete(leaving, claim.Name)
			if claim.Spec.NodePool != pool || d == nil || !d.Reason.Voluntary() || d.Phase == v1.PhaseTerminating {
				continue
			}
			if leaving[claim.Name] = true; len(leaving) > limit {
				h.T.Errorf("more than %d nodes are leaving: %v", limit, leaving)
			}
			if d.Phase == v1.PhaseDraining && !d.DrainFirst && slices.ContainsFunc(d.Replacements, func(name string) bool { return !initialized[name] }) {
				h.T.Errorf("%s drains before %v are initialized", claim.Name, d.Replacements)
			}
		}
	}()
}

func candidates(h *harness.Test, pool string) int {
	return len(slices.DeleteFunc(h.Nodes(pool), func(n corev1.Node) bool {
		return !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintCandidate })
	}))
}

// tenon runs a command that must succeed, and returns its output.
func tenon(h *harness.Test, args ...string) string {
	h.T.Helper()
	result := h.Tenon(args...)
	require.Zero(h.T, result.Code, result.Stderr)
	return result.Stdout
}

type explanation struct {
	State, Reason, Until string
	Blocker              v1.Blocker
}

func explain(h *harness.Test, node string) (e explanation) {
	h.T.Helper()
	require.NoError(h.T, json.Unmarshal([]byte(tenon(h, "explain", "node", node, "-o", "json")), &e))
	return e
}
