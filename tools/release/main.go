// Command release builds what a release is made of, without Docker: archives,
// the Terraform provider in the registry's layout, images, the Crossplane package and the Helm chart.
// It runs in the root of the checkout.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/tenon-sh/tenon/internal/sandbox/tools"
)

const (
	chartDir     = "charts/tenon"
	allPlatforms = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"
)

var semanticVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

type release struct {
	version, out string
	// build returns a program under cmd/ as a file to pack.
	build func(ctx context.Context, program string, p platform) (file, error)
}

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "_" + p.arch }

func (p platform) executable(program string) string {
	if p.os == "windows" {
		return program + ".exe"
	}
	return program
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "version such as 1.2.3 (default the chart's)")
	flag.StringVar(&r.out, "out", "dist", "folder to write")
	static := flag.Bool("static", false, "build without cgo and local paths, as images and published files need")
	platforms := flag.String("platforms", allPlatforms, "comma-separated platforms")
	flag.Parse()
	if err := r.run(context.Background(), *platforms, *static); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func (r *release) run(ctx context.Context, platforms string, static bool) error {
	if err := r.chooseVersion(); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "tenon-release-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	r.build = compiler{version: r.version, scratch: scratch, static: static}.build
	if err := r.packPlatforms(ctx, platforms); err != nil {
		return err
	}
	if err := r.packChart(ctx); err != nil {
		return err
	}
	return r.writeChecksums()
}

func (r *release) packPlatforms(ctx context.Context, platforms string) error {
	for name := range strings.SplitSeq(platforms, ",") {
		system, arch, ok := strings.Cut(name, "/")
		if !ok {
			return fmt.Errorf("-platforms: %q is not a platform such as linux/amd64", name)
		}
		if err := r.packPlatform(ctx, platform{system, arch}); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (r *release) chooseVersion() error {
	if r.version == "" {
		text, err := os.ReadFile(filepath.Join(chartDir, "Chart.yaml"))
		if err != nil {
			return err
		}
		var chart struct{ Version string }
		if err := yaml.Unmarshal(text, &chart); err != nil {
			return err
		}
		r.version = chart.Version
	}
	r.version = strings.TrimPrefix(r.version, "v")
	if !semanticVersion.MatchString(r.version) {
		return fmt.Errorf("-version: %q is not a version such as 1.2.3", r.version)
	}
	return nil
}

func (r *release) packChart(ctx context.Context) error {
	helm, err := tools.Find(ctx, "helm")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, helm, "package", chartDir, "--version", r.version, "--app-version", r.version, "--destination", r.out)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("package the chart: %w\n%s", err, out)
	}
	return nil
}
