package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStopKillsAStubbornChildAndItsChildren(t *testing.T) {
	output, input, err := os.Pipe()
	require.NoError(t, err)
	defer output.Close()
	cmd := exec.Command("sh", "-c", "trap '' TERM; sleep 600 & echo; wait")
	cmd.Stdout = input
	p, err := Start(cmd)
	require.NoError(t, errors.Join(err, input.Close(), output.SetDeadline(time.Now().Add(time.Minute))))
	_, err = output.Read(make([]byte, 1))
	require.NoError(t, err)

	assert.ErrorContains(t, p.Stop(10*time.Millisecond), "killed")
	_, err = io.ReadAll(output)
	assert.NoError(t, err, "the pipe ends only when the grandchild is gone too")
}
