// Package moto is a second opinion on the product's AWS calls, from a simulator
// that this project did not write. It covers the shape of requests and the
// happy paths; moto does not fail as EC2 does.
package moto

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
	"github.com/tenon-sh/tenon/internal/sandbox/tools"
)

// startMoto runs moto on a free loopback port until the test ends.
func startMoto(t *testing.T) awssdk.Config {
	t.Helper()
	program, err := tools.Find(t.Context(), "moto_server")
	require.NoError(t, err)
	dir := t.TempDir()
	cmd := exec.Command(program, "--host", "127.0.0.1", "--port", "0")
	// It inherits none of the user's AWS settings.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true", "PYTHONUNBUFFERED=1"}
	logPath := filepath.Join(dir, "moto.log")
	server, err := process.StartLogged(cmd, logPath)
	require.NoError(t, err)
	t.Cleanup(func() {
		server.Kill()
		if t.Failed() {
			t.Log(process.Tail(logPath, 40))
		}
	})
	listening := regexp.MustCompile(`http://127\.0\.0\.1:\d+\s`)
	var url string
	require.Eventually(t, func() bool {
		url = listening.FindString(process.Tail(logPath, 40) + "\n")
		return url != ""
	}, 3*time.Minute, 50*time.Millisecond, "moto did not start")
	return awssimtest.Config(url[:len(url)-1], "testing")
}
