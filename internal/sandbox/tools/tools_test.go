package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeProgram(dir string) error {
	return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "program"), nil, 0o600))
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "tool")
	var installs atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			path, err := installOnce(t.Context(), dir, "program", func(_ context.Context, dir string) error {
				installs.Add(1)
				return writeProgram(dir)
			})
			assert.NoError(t, err)
			assert.FileExists(t, path)
		})
	}
	callers.Wait()
	assert.EqualValues(t, 1, installs.Load())
}

func TestFailedInstallIsNotUsed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "tool")
	_, err := installOnce(t.Context(), dir, "program", func(_ context.Context, dir string) error {
		return errors.Join(writeProgram(dir), errors.New("disk full"))
	})
	require.ErrorContains(t, err, "disk full")
	assert.Empty(t, installed(dir, "program"))

	path, err := installOnce(t.Context(), dir, "program", func(_ context.Context, dir string) error { return writeProgram(dir) })
	require.NoError(t, err)
	assert.Equal(t, path, installed(dir, "program"))
}

func TestPrebuiltControlPlane(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "etcd"), nil, 0o600))
	t.Setenv(ControlPlaneVariable, dir)
	path, err := Find(t.Context(), "etcd")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "etcd"), path)

	t.Setenv(ControlPlaneVariable, filepath.Join(dir, "misspelt"))
	_, err = Find(t.Context(), "etcd")
	assert.ErrorContains(t, err, ControlPlaneVariable)
}

func TestMissingToolSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(CacheVariable, t.TempDir())
	_, err := AnyTerraform(t.Context())
	assert.ErrorContains(t, err, "on PATH, or install micromamba")
}

// The cache is keyed by version, so a module that moved alone would go unbuilt.
func TestVersionsMatchTheirModules(t *testing.T) {
	root, err := Root()
	require.NoError(t, err)
	for _, tool := range All() {
		if tool.Module != "" {
			module, err := os.ReadFile(filepath.Join(root, "tools", tool.Module, "go.mod"))
			require.NoError(t, err)
			assert.Contains(t, string(module), " "+tool.Version+" // indirect", tool.Name)
		}
	}
}
