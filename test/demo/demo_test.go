// Package demo_test runs make demo's program, which checks each of its own claims.
package demo_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestDemo(t *testing.T) {
	program := harness.Build(t, "./tools/demo", "test", "-ldflags=-s")
	harness.Program(t, sandbox.ProviderProgram)
	bin := filepath.Dir(harness.Program(t, "tenon"))

	// command reaches the programs through its temporary folder, so that every process names that folder.
	command := func(t *testing.T) (cmd *exec.Cmd, dir string) {
		dir = t.TempDir()
		require.NoError(t, os.Symlink(bin, filepath.Join(dir, "bin")))
		require.NoError(t, os.Symlink(harness.Tool(t, "terraform"), filepath.Join(dir, "terraform")))
		cmd = exec.Command(program, "-bin", filepath.Join(dir, "bin"))
		cmd.Env = append(os.Environ(), "TMPDIR="+dir, "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"))
		return cmd, dir
	}

	t.Run("runs to its end", func(t *testing.T) {
		t.Parallel()
		cmd, dir := command(t)
		result := harness.Run(t, cmd)
		require.Zero(t, result.Code, "%s\n%s", result.Stdout, result.Stderr)
		for _, fact := range []string{
			"2 nodes Ready", "bound all 12 pods", "CrashLoopBackOff", "v20261101 again", "the plan is empty",
			"1 pod crashed on the canary, and all 12 are Ready again", "never fewer than 11 of 12 pods were Ready", "✓ 0 of ",
			"0 instances, 0 launch templates, 0 instance profiles",
		} {
			assert.Contains(t, result.Stdout, fact)
		}
		assertNothingLeft(t, dir)
	})

	t.Run("stops on Ctrl-C", func(t *testing.T) {
		t.Parallel()
		cmd, dir := command(t)
		log := filepath.Join(t.TempDir(), "output")
		demo, err := process.StartLogged(cmd, log)
		require.NoError(t, err)
		t.Cleanup(demo.Kill)
		// By the second apply, the control plane, the controller and Terraform all run.
		for strings.Count(process.Tail(log, 1000), "$ terraform apply") < 2 {
			select {
			case <-demo.Done():
				t.Fatalf("the demo ended early:\n%s", process.Tail(log, 100))
			case <-time.After(100 * time.Millisecond):
			}
		}
		require.GreaterOrEqual(t, len(harness.ProcessesMentioning(t, dir)), 6)

		demo.Signal(syscall.SIGINT)
		assert.ErrorContains(t, demo.Wait(), "exit status 130")
		assertNothingLeft(t, dir)
	})
}

func assertNothingLeft(t *testing.T, dir string) {
	t.Helper()
	assert.Empty(t, harness.ProcessesMentioning(t, dir))
	folders, err := filepath.Glob(filepath.Join(dir, "tenon-demo-*"))
	require.NoError(t, err)
	assert.Empty(t, folders)
}
