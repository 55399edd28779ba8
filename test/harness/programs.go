package harness

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
	"github.com/tenon-sh/tenon/internal/sandbox/tools"
)

// BinVariable names a folder of programs that are already built. make test sets it.
const BinVariable = "TENON_BIN_DIR"

// Root returns the root of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := tools.Root()
	require.NoError(t, err)
	return root
}

// Program returns the path of one of the programs under cmd/, which it builds into bin/ if that is out of date.
func Program(t testing.TB, name string) string {
	t.Helper()
	if dir := os.Getenv(BinVariable); dir != "" {
		return filepath.Join(dir, name)
	}
	return Build(t, "./cmd/"+name, "")
}

// Build builds a package, such as ./cmd/tenon, with flags such as -race, and returns the program's path.
// It keeps the program in a folder under bin/, so that it is linked again only after a change.
func Build(t testing.TB, pkg, folder string, flags ...string) string {
	t.Helper()
	name := filepath.Base(pkg)
	path := filepath.Join(Root(t), "bin", folder, name)
	unlock, err := tools.Lock(t.Context(), filepath.Join(filepath.Dir(path), "."+name+".lock"))
	require.NoError(t, err)
	defer unlock()
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{pkg})...)
	cmd.Dir = Root(t)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "build %s:\n%s", name, out)
	return path
}

// Tool returns the path of a pinned program, such as terraform or tofu, which it installs on first use.
func Tool(t testing.TB, program string) string {
	t.Helper()
	path, err := tools.Find(t.Context(), program)
	require.NoError(t, err)
	return path
}

// MirrorProvider builds the Terraform provider and puts it where init, run through Command, finds it.
func (h *Test) MirrorProvider() {
	h.T.Helper()
	require.NoError(h.T, h.Sandbox.MirrorProvider(Program(h.T, sandbox.ProviderProgram)))
}

// Command returns a command whose environment points at the sandbox and nowhere else.
func (h *Test) Command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = h.Environ()
	return cmd
}

// Result is what a program printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Start starts a program, which is killed when the test ends at the latest.
func Start(t testing.TB, cmd *exec.Cmd) *process.Process {
	t.Helper()
	p, err := process.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	return p
}

// Run runs a program to its end. An exit code other than 0 does not fail the test.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := Start(t, cmd).Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Tenon runs the tenon program against the sandbox.
func (h *Test) Tenon(args ...string) Result {
	h.T.Helper()
	return Run(h.T, h.Command(Program(h.T, "tenon"), args...))
}

// ProcessesMentioning returns the command lines that contain some text, such as a temporary folder's path.
func ProcessesMentioning(t testing.TB, text string) []string {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Split(string(out), "\n"), func(line string) bool { return !strings.Contains(line, text) })
}
