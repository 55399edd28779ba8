package sandbox_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/test/harness"
)

func TestTwoSandboxesRunAtOnceAndLeaveNothing(t *testing.T) {
	t.Parallel()
	h, program := suite.Test(t), harness.Program(t, "tenon-sandbox")
	stopped, killed := filepath.Join(t.TempDir(), "it's $HOME"), t.TempDir()
	run := func(dir string, args ...string) harness.Result {
		return harness.Run(t, exec.Command(program, append(args, "--dir", dir)...))
	}
	var starting sync.WaitGroup
	for _, dir := range []string{stopped, killed} {
		t.Cleanup(func() { run(dir, "down") })
		starting.Go(func() {
			up := run(dir, "up")
			assert.Zero(t, up.Code, up.Stderr)
		})
	}
	starting.Wait()
	require.False(t, t.Failed())

	first, second := sourceEnv(t, stopped), sourceEnv(t, killed)
	assert.NotEqual(t, first["AWS_ENDPOINT_URL"], second["AWS_ENDPOINT_URL"])
	assert.FileExists(t, first["KUBECONFIG"])
	assert.NotContains(t, first, "AWS_PROFILE")
	assert.Contains(t, run(stopped, "up").Stderr, "already running")

	for _, list := range []string{"instances", "templates", "profiles"} {
		var items []json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(run(stopped, list, "-o", "json").Stdout), &items))
		assert.Equal(t, []json.RawMessage{}, items, list)
	}
	assert.Regexp(t, `^v\d{8}\n$`, run(stopped, "publish-image", "--fault", "fails-after=30s").Stdout)
	assert.Contains(t, run(stopped, "publish-image", "--fault", "melts").Stderr, "never-joins")
	assert.Contains(t, run(stopped, "interrupt", "i-0").Stderr, "no instance")
	assert.Contains(t, run(stopped, "sell-out", "--zone", "mars-1a").Stderr, "--zone")
	assert.Zero(t, run(stopped, "sell-out", "--type", "m5.*").Code)

	require.Len(t, harness.ProcessesMentioning(t, stopped), 5, "the daemon and four control-plane programs")
	assert.Zero(t, run(stopped, "down").Code)
	h.Until("the daemon to end", func() bool { return len(harness.ProcessesMentioning(t, stopped)) == 0 })
	assert.Contains(t, run(stopped, "instances").Stderr, "tenon-sandbox up")
	assert.Zero(t, run(stopped, "down").Code)
	assert.Zero(t, run(killed, "instances").Code, "the other sandbox runs on")

	text, err := os.ReadFile(filepath.Join(killed, "sandbox.lock"))
	require.NoError(t, err)
	pid, err := strconv.Atoi(string(text))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	h.Until("the control plane to follow its killed daemon", func() bool { return len(harness.ProcessesMentioning(t, killed)) == 0 })
}

// sourceEnv returns the environment of a shell that had an AWS profile and has read the env file.
func sourceEnv(t *testing.T, dir string) map[string]string {
	shell := exec.Command("sh", "-euc", `export AWS_PROFILE=production; . "$1/env"; env`, "sh", dir)
	result := harness.Run(t, shell)
	require.Zero(t, result.Code, result.Stderr)
	variables := map[string]string{}
	for line := range strings.SplitSeq(result.Stdout, "\n") {
		if name, value, _ := strings.Cut(line, "="); strings.HasPrefix(name, "AWS_") || name == "KUBECONFIG" {
			variables[name] = value
		}
	}
	return variables
}

func TestUpRefusesBadInput(t *testing.T) {
	t.Parallel()
	program, dir := harness.Program(t, "tenon-sandbox"), t.TempDir()
	own := filepath.Join(dir, "env")
	require.NoError(t, os.WriteFile(own, []byte("mine"), 0o600))
	for flag, message := range map[string]string{
		"--fault-rate=2":  "--fault-rate",
		"--throttle=-1":   "--throttle",
		"--boot-time=-1s": "--boot-time",
		"--seed=2":        "would be overwritten",
	} {
		result := harness.Run(t, exec.Command(program, "up", "--dir", dir, flag))
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, message)
	}
	content, err := os.ReadFile(own)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(content))
}
