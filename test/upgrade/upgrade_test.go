// Package upgrade_test holds this build to what earlier releases stored and offered. Each folder
// under testdata is one release, and never changes once that is published.
package upgrade_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

var captureAs = flag.String("capture", "", "first record this build as the release of this name, such as v0.2.0")

func TestMain(m *testing.M) { os.Exit(harness.Shared(harness.Options{}).Run(m)) }

// stored names the fixtures' pool and class.
const stored = "stored"

// workspace runs Terraform on a copy of some files.
type workspace struct {
	*harness.Test
	dir string
}

func newWorkspace(h *harness.Test, files ...string) workspace {
	w := workspace{h, h.T.TempDir()}
	for _, file := range files {
		write(h, filepath.Join(w.dir, filepath.Base(file)), read(h, file))
	}
	h.MirrorProvider()
	w.terraform("init")
	return w
}

func (w workspace) terraform(args ...string) string {
	w.T.Helper()
	cmd := w.Command(harness.Tool(w.T, "terraform"), args...)
	cmd.Dir = w.dir
	result := harness.Run(w.T, cmd)
	require.Zero(w.T, result.Code, result.Stdout+result.Stderr)
	return result.Stdout
}

func read(h *harness.Test, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(h.T, err)
	return string(text)
}

func write(h *harness.Test, path, text string) {
	require.NoError(h.T, os.WriteFile(path, []byte(text), 0o644))
}

func TestEveryReleaseIsCarriedOn(t *testing.T) {
	t.Parallel()
	if *captureAs != "" {
		capture(harness.New(t, harness.Options{}), filepath.Join("testdata", *captureAs))
	}
	releases, err := filepath.Glob(filepath.Join("testdata", "v*"))
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, dir := range releases {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			h := harness.New(t, harness.Options{CRDs: true})
			restore(h, dir)
			w := newWorkspace(h, filepath.Join(dir, "main.tf"), filepath.Join(dir, "terraform.tfstate"))
			assertNothingIsReplaced(h)
			w.terraform("plan", "-detailed-exitcode")
			assertSurface(w, dir)

			// The instances' tags still say whose they are.
			w.terraform("destroy", "-auto-approve")
			assert.Empty(t, h.AWS.Instances())
		})
	}
}

func assertNothingIsReplaced(h *harness.Test) {
	pool := &v1.NodePool{}
	pool.Name = stored
	h.Get(pool)
	before, launched := pool.Status.Rollout.TargetRevision, h.AWS.Launched()
	// The controller then has to write the status again, which shows that it has looked.
	pool.Status.ObservedGeneration = 0
	require.NoError(h.T, h.Client.Status().Update(h.T.Context(), pool))
	h.StartController()
	h.WaitFor(pool, "a verdict", func() bool { return pool.Status.ObservedGeneration != 0 })
	h.Until("the class to be resolved afresh", func() bool {
		return slices.ContainsFunc(h.AWS.Calls(), func(c awssim.Call) bool { return c.Action == "ec2:DescribeImages" })
	})
	h.Consistently("no node has drifted", func() bool {
		h.Get(pool)
		return pool.Status.NodeCounts == v1.NodeCounts{Nodes: 2, Ready: 2, UpToDate: 2} && h.AWS.Launched() == launched
	})
	assert.Equal(h.T, before, pool.Status.Rollout.TargetRevision)
	assert.Len(h.T, pool.Status.History, 1)
}
