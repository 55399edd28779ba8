package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// partialSuffix marks an installation that has begun and not ended. Installing
// elsewhere and renaming the folder would not work, because a conda prefix cannot be moved.
const partialSuffix = ".partial"

// lockRetryInterval is short enough that nobody notices the wait after a lock is released.
const lockRetryInterval = 50 * time.Millisecond

// installFunc fills an empty folder with a tool's programs.
type installFunc func(ctx context.Context, dir string) error

// installed returns the program's path in a complete installation, or "".
func installed(dir, program string) string {
	for _, path := range []string{filepath.Join(dir, program), filepath.Join(dir, "bin", program)} {
		// The order matters to a caller without the lock: the marker is written before the program and removed after it.
		if exists(path) && !exists(dir+partialSuffix) {
			return path
		}
	}
	return ""
}

func installOnce(ctx context.Context, dir, program string, install installFunc) (string, error) {
	unlock, err := Lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if path := installed(dir, program); path != "" {
		return path, nil
	}
	if err := errors.Join(os.WriteFile(dir+partialSuffix, nil, 0o600), os.RemoveAll(dir)); err != nil {
		return "", err
	}
	if err := install(ctx, dir); err != nil {
		return "", err
	}
	if err := os.Remove(dir + partialSuffix); err != nil {
		return "", err
	}
	path := installed(dir, program)
	if path == "" {
		return "", fmt.Errorf("%s holds no %s", dir, program)
	}
	return path, nil
}

// Lock takes an exclusive lock on a file, which it creates. The lock ends with the process.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// installer returns the best way to install the tool on this machine, or nil.
func (t Tool) installer(program string) installFunc {
	if _, err := exec.LookPath("micromamba"); err == nil && len(t.Conda) > 0 {
		return t.fetch
	}
	if t.Programs[program] != "" {
		return t.build
	}
	return nil
}

func (t Tool) fetch(ctx context.Context, dir string) error {
	fmt.Fprintf(os.Stderr, "Installing %s %s from conda-forge into %s\n", t.Name, t.Version, dir)
	args := append([]string{"create", "--yes", "--quiet", "--prefix", dir, "--channel", "conda-forge"}, t.Conda...)
	return run(exec.CommandContext(ctx, "micromamba", args...))
}

func (t Tool) build(ctx context.Context, dir string) error {
	for _, program := range slices.Sorted(maps.Keys(t.Programs)) {
		fmt.Fprintf(os.Stderr, "Building %s %s into %s (once; this can take several minutes)\n", program, t.Version, dir)
		// Leaving out debug data saves time and disk space.
		args := []string{"-gcflags=all=-dwarf=false", "-ldflags=-s -w" + t.LinkFlags, t.Programs[program]}
		cmd := exec.CommandContext(ctx, "go", append([]string{"install"}, args...)...)
		if t.Module != "" {
			root, err := Root()
			if err != nil {
				return err
			}
			cmd = exec.CommandContext(ctx, "go", append([]string{"build", "-o", filepath.Join(dir, program)}, args...)...)
			cmd.Dir = filepath.Join(root, "tools", t.Module)
		}
		cmd.Env = append(t.goEnvironment(), "GOBIN="+dir)
		if err := run(cmd); err != nil {
			return err
		}
	}
	return nil
}

func (t Tool) goEnvironment() []string {
	env := append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if t.Toolchain != "" {
		env = append(env, "GOTOOLCHAIN="+t.Toolchain)
	}
	return env
}

// Source returns the folder of a Go module that the tool is built from, which it downloads if need be.
func (t Tool) Source(ctx context.Context, module string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	cmd.Dir = filepath.Join(root, "tools", t.Module)
	cmd.Env = t.goEnvironment()
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("download %s: %w\n%s", module, err, out)
	}
	var downloaded struct{ Dir string }
	err = json.Unmarshal(out, &downloaded)
	return downloaded.Dir, err
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, out)
	}
	return nil
}
