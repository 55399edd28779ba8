// Package dist_test installs a release outside the checkout and runs the quickstart with it.
package dist_test

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/test/harness"
)

const (
	version  = "1.2.3"
	platform = runtime.GOOS + "_" + runtime.GOARCH
)

func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-euc", script, "sh"}, args...)...)
	cmd.Dir = dir
	result := harness.Run(t, cmd)
	require.Zero(t, result.Code, "%s\n%s\n%s", script, result.Stdout, result.Stderr)
	return result.Stdout
}

func TestRelease(t *testing.T) {
	dist, home := t.TempDir(), t.TempDir()
	shell(t, harness.Root(t), `go run ./internal/release -version "$1" -platforms "$2" -out "$3"`, version, runtime.GOOS+"/"+runtime.GOARCH, dist)
	shell(t, home, `tar -xzf "$1" --strip-components 1`, filepath.Join(dist, "tenon_"+version+"_"+platform+".tar.gz"))

	t.Run("checksums cover every file", func(t *testing.T) {
		for _, pattern := range []string{"SHA256SUMS", "terraform/terraform-provider-tenon_" + version + "_SHA256SUMS"} {
			list := filepath.Join(dist, pattern)
			sums, err := os.ReadFile(list)
			require.NoError(t, err)
			paths, _ := filepath.Glob(filepath.Join(filepath.Dir(list), "t*.*[^S]"))
			require.GreaterOrEqual(t, len(paths), 2)
			for _, path := range paths {
				data, err := os.ReadFile(path)
				require.NoError(t, err)
				assert.Contains(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(path)))
			}
		}
	})

	t.Run("the quickstart runs from the archive and the provider's zip", func(t *testing.T) {
		t.Cleanup(func() { shell(t, home, "./tenon-sandbox down") })
		assert.Equal(t, "tenon "+version+"\n", shell(t, home, "./tenon version"))
		out := shell(t, home, `
			./tenon-sandbox up --boot-time 0s
			. .sandbox/env
			cp "$2"/terraform/*.zip .sandbox/mirror/registry.terraform.io/tenon-sh/tenon/
			"$1" -chdir=examples/quickstart init -no-color
			"$1" -chdir=examples/quickstart apply -auto-approve -no-color
			./tenon-sandbox instances`, harness.Tool(t, "terraform"), dist)
		assert.Contains(t, out, "Installed tenon-sh/tenon v"+version)
		assert.Equal(t, 2, strings.Count(out, "   running"), out)
	})

	t.Run("the chart names the image", func(t *testing.T) {
		out := shell(t, dist, `KUBECONFIG=/dev/null "$1" template tenon "$2"`, harness.Tool(t, "helm"), "tenon-"+version+".tgz")
		assert.Contains(t, out, "ghcr.io/tenon-sh/tenon:"+version)
	})

	if runtime.GOOS == "linux" { // Images are built for no other system.
		t.Run("the image runs tenon without root", func(t *testing.T) {
			assertImage(t, filepath.Join(dist, "tenon-image_"+version+"_"+platform+".tar"), "tenon")
		})
	}
}

// assertImage checks what all images share, and returns their files by name.
func assertImage(t *testing.T, path, program string) map[string][]byte {
	image, err := tarball.ImageFromPath(path, nil)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, []string{"/" + program}, config.Config.Entrypoint)
	assert.Equal(t, "65532:65532", config.Config.User)
	content := mutate.Extract(image)
	defer content.Close()
	files := map[string][]byte{}
	archive := tar.NewReader(content)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		files[header.Name], _ = io.ReadAll(archive)
	}
	assert.True(t, strings.HasPrefix(string(files[program]), "\x7fELF"))
	assert.Greater(t, strings.Count(string(files["etc/ssl/certs/ca-certificates.crt"]), "BEGIN CERTIFICATE"), 50)
	return files
}
