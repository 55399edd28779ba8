// Package gitops_test drives pools and classes from a Git repository, and judges them as Flux and Argo CD do.
package gitops_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/gitops/health"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// verdicts returns Flux's and Argo CD's of the objects, as in "Current/Healthy", and their messages.
func (a *agent) verdicts() (all []string, messages string) {
	for _, object := range a.applied {
		a.Get(object)
		flux, argo := health.Flux(a.T, object), health.ArgoCD(a.T, object)
		all, messages = append(all, flux.Status+"/"+argo.Status), messages+flux.Message+"\n"+argo.Message+"\n"
	}
	return all, messages
}

// waitAll waits until every object has the verdict, and returns the messages and every verdict seen on the way.
func (a *agent) waitAll(want string) (messages string, seen []string) {
	a.T.Helper()
	a.Eventually(want, func() error {
		var now []string
		now, messages = a.verdicts()
		if seen = append(seen, now...); slices.ContainsFunc(now, func(v string) bool { return v != want }) {
			return fmt.Errorf("they are %v: %s", now, messages)
		}
		return nil
	})
	return messages, seen
}

const (
	done    = "Current/Healthy"
	working = "InProgress/Progressing"
	failed  = "Failed/Degraded"
	pool    = "general"
)

func (a *agent) assertImage(release string) {
	a.T.Helper()
	for _, claim := range a.Claims(pool) {
		if instance, _ := a.AWS.Instance(claim.Status.Instance.ID); !claim.Leaving() {
			assert.Equal(a.T, release, "al2023@"+instance.Image.Release)
		}
	}
}

func TestCommitsThroughRolloutRollbackAndRevert(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	repo := newRepository(h)
	a := newAgent(h, repo)

	// The pool comes first, and is merely waiting until its class does.
	objects := a.build()
	slices.Reverse(objects)
	require.Equal(t, v1.KindNodePool, objects[0].GetKind())
	a.apply(objects[:1])
	h.WaitCondition(objects[0], v1.ConditionReady, "False")
	a.waitAll(working)
	a.sync()
	a.waitAll(done)
	web := h.Deployment("web", 2, "300m")
	web.Spec.Template.Spec.NodeSelector = nil
	h.Create(web)
	h.WaitAvailable(web)
	h.WaitClaims(pool, 2)

	good := "al2023@" + h.AWS.PublishImage(awssim.ImageFault{}).Version
	repo.replace("nodes/base/class.yaml", harness.Image, good)
	assert.Contains(t, runPullRequestJob(h, repo), "2 of 2 nodes will be replaced")
	require.Zero(t, h.Tenon("rollout", "pause", pool).Code)
	require.Zero(t, h.Tenon("pause", pool).Code)
	a.sync()
	stored := &v1.NodePool{}
	stored.Name = pool
	h.WaitFor(stored, "the pause", func() bool { return stored.Status.Rollout.Phase == v1.PhasePaused })
	generation := stored.Generation
	h.Consistently("self-heals change nothing and undo no pause", func() bool {
		a.sync()
		h.Get(stored)
		return stored.Generation == generation && stored.RolloutPaused() && stored.Annotations[v1.AnnotationPaused] != "" && h.AWS.Launched() == 2
	})
	verdicts, _ := a.verdicts()
	assert.Contains(t, verdicts, "InProgress/Suspended")

	require.Zero(t, h.Tenon("rollout", "resume", pool).Code)
	require.Zero(t, h.Tenon("resume", pool).Code)
	_, seen := a.waitAll(done)
	assert.Contains(t, seen, working)
	assert.NotContains(t, seen, failed)
	a.assertImage(good)
	h.WaitClaims(pool, 2)
	h.Eventually("a sync that writes nothing", func() error {
		before := a.versions()
		if a.sync(); before != a.versions() {
			return fmt.Errorf("the versions went from %s to %s", before, a.versions())
		}
		return nil
	})

	bad := h.AWS.PublishImage(awssim.ImageFault{CrashesPods: true}).Version
	repo.replace("nodes/base/class.yaml", good, "al2023@"+bad)
	a.sync()
	verdicts, _ = a.verdicts()
	assert.NotEqual(t, []string{done, done}, verdicts, "health is never stale, not even at once")
	messages, _ := a.waitAll(failed)
	assert.Contains(t, messages, "web", "the evidence")
	h.WaitFor(stored, "the rollback", func() bool { return stored.Status.Rollout.Phase == v1.PhaseRolledBack })
	a.assertImage(good)

	launched := h.AWS.Launched()
	a.sync()
	a.waitAll(failed)
	repo.git("revert", "--no-edit", "HEAD")
	a.sync()
	a.waitAll(done)
	assert.Equal(t, launched, h.AWS.Launched(), "neither a self-heal nor the revert replaces a node")
	h.WaitAvailable(web)
}

func (a *agent) versions() string {
	var all []string
	for _, object := range a.applied {
		a.Get(object)
		all = append(all, object.GetResourceVersion())
	}
	return strings.Join(all, " ")
}
