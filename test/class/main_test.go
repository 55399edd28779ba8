// Package class_test follows classes from their declaration to running nodes.
package class_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// oneNodePool keeps a node, and replaces it without delay.
func oneNodePool(h *harness.Test, instanceType string) *v1.NodePool {
	pool := h.Pool(instanceType)
	pool.Spec.MinNodes = 1
	pool.Spec.Rollout.Strategy = "Immediate"
	return pool
}

// onlyNode waits for the pool's one node.
func onlyNode(h *harness.Test) (v1.NodeClaim, corev1.Node, awssim.Instance) {
	h.T.Helper()
	claim := h.WaitClaims(h.Name, 1)[0]
	node := corev1.Node{}
	node.Name = claim.Status.NodeName
	h.Get(&node)
	instance, ok := h.AWS.Instance(claim.Status.Instance.ID)
	require.True(h.T, ok)
	return claim, node, instance
}

func templatesOf(h *harness.Test) []awssim.LaunchTemplate {
	return slices.DeleteFunc(h.AWS.LaunchTemplates(), func(t awssim.LaunchTemplate) bool { return t.Tags[v1.TagNodeClass] != h.Name })
}

func profilesOf(h *harness.Test) []awssim.InstanceProfile {
	return slices.DeleteFunc(h.AWS.InstanceProfiles(), func(p awssim.InstanceProfile) bool { return p.Tags[v1.TagNodeClass] != h.Name })
}
