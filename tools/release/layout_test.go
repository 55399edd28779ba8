package main

import (
	"archive/zip"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Compiling for five platforms takes too long for a test, so the programs are stand-ins. test/dist builds and runs real ones.
func TestEveryPlatformGetsItsFiles(t *testing.T) {
	r := release{version: "1.2.3", out: t.TempDir(), build: func(_ context.Context, program string, p platform) (file, error) {
		return file{name: p.executable(program), mode: 0o755, data: []byte(p.String())}, nil
	}}
	t.Chdir("../..")
	require.NoError(t, r.packPlatforms(t.Context(), allPlatforms))
	require.NoError(t, r.writeChecksums())

	assert.ElementsMatch(t, []string{
		"tenon_1.2.3_linux_amd64.tar.gz", "tenon_1.2.3_linux_arm64.tar.gz",
		"tenon_1.2.3_darwin_amd64.tar.gz", "tenon_1.2.3_darwin_arm64.tar.gz", "tenon_1.2.3_windows_amd64.zip",
		"tenon-image_1.2.3_linux_amd64.tar", "tenon-image_1.2.3_linux_arm64.tar",
		"provider-tenon-image_1.2.3_linux_amd64.tar", "provider-tenon-image_1.2.3_linux_arm64.tar",
		"provider-tenon_1.2.3_linux_amd64.xpkg", "provider-tenon_1.2.3_linux_arm64.xpkg",
	}, checksummed(t, filepath.Join(r.out, "SHA256SUMS")))
	assert.ElementsMatch(t, []string{
		"terraform-provider-tenon_1.2.3_linux_amd64.zip", "terraform-provider-tenon_1.2.3_linux_arm64.zip",
		"terraform-provider-tenon_1.2.3_darwin_amd64.zip", "terraform-provider-tenon_1.2.3_darwin_arm64.zip",
		"terraform-provider-tenon_1.2.3_windows_amd64.zip", "terraform-provider-tenon_1.2.3_manifest.json",
	}, checksummed(t, filepath.Join(r.out, r.registryFile("SHA256SUMS"))))

	assert.Subset(t, zipMembers(t, filepath.Join(r.out, "tenon_1.2.3_windows_amd64.zip")),
		[]string{"tenon_1.2.3_windows_amd64/tenon.exe", "tenon_1.2.3_windows_amd64/terraform-provider-tenon.exe"})
	assert.Contains(t, zipMembers(t, filepath.Join(r.out, r.registryFile("windows_amd64.zip"))), "terraform-provider-tenon_v1.2.3.exe")
	assert.Contains(t, zipMembers(t, filepath.Join(r.out, r.registryFile("darwin_arm64.zip"))), "terraform-provider-tenon_v1.2.3")

	image, err := tarball.ImageFromPath(filepath.Join(r.out, "tenon-image_1.2.3_linux_arm64.tar"), nil)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, "linux/arm64", config.Platform().String())
}

func checksummed(t *testing.T, path string) (names []string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		names = append(names, strings.Fields(line)[1])
	}
	return names
}

func zipMembers(t *testing.T, path string) (names []string) {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	for _, member := range archive.File {
		names = append(names, member.Name)
	}
	return names
}
