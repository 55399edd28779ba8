package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	providerProgram = "terraform-provider-tenon"
	// registryDir holds what the Terraform and OpenTofu registries read from a release.
	registryDir      = "terraform"
	registryManifest = `{"version": 1, "metadata": {"protocol_versions": ["6.0"]}}` + "\n"
)

func (r *release) packPlatform(ctx context.Context, p platform) error {
	tenon, err := r.build(ctx, "tenon", p)
	if err != nil {
		return err
	}
	provider, err := r.build(ctx, providerProgram, p)
	if err != nil {
		return err
	}
	if err := errors.Join(r.packArchive(ctx, p, tenon, provider), r.packProvider(p, provider)); err != nil {
		return err
	}
	if p.os != "linux" {
		return nil
	}
	return r.packImages(ctx, p, tenon)
}

// packArchive packs all that the quickstart needs outside a checkout. The sandbox does not run on Windows.
func (r *release) packArchive(ctx context.Context, p platform, programs ...file) error {
	name := fmt.Sprintf("tenon_%s_%s", r.version, p)
	files, err := readFiles("LICENSE", "examples/quickstart/*.tf")
	if err != nil {
		return err
	}
	files = append(files, programs...)
	if p.os == "windows" {
		return r.write(name+".zip", writeZip, inFolder(name, files))
	}
	sandbox, err := r.build(ctx, "tenon-sandbox", p)
	if err != nil {
		return err
	}
	pins, err := readFiles("tools/etcd/go.*", "tools/kubernetes/go.*")
	if err != nil {
		return err
	}
	return r.write(name+".tar.gz", writeTarGzip, inFolder(name, append(append(files, sandbox), pins...)))
}

func (r *release) packProvider(p platform, provider file) error {
	files, err := readFiles("LICENSE")
	if err != nil {
		return err
	}
	provider.name = strings.Replace(provider.name, providerProgram, providerProgram+"_v"+r.version, 1)
	return r.write(r.registryFile(p.String()+".zip"), writeZip, append(files, provider))
}

func (r *release) registryFile(suffix string) string {
	return filepath.Join(registryDir, providerProgram+"_"+r.version+"_"+suffix)
}

func (r *release) writeChecksums() error {
	if err := os.WriteFile(filepath.Join(r.out, r.registryFile("manifest.json")), []byte(registryManifest), 0o644); err != nil {
		return err
	}
	return errors.Join(writeChecksums(filepath.Join(r.out, r.registryFile("SHA256SUMS"))), writeChecksums(filepath.Join(r.out, "SHA256SUMS")))
}

// writeChecksums lists the other files of the same folder, as sha256sum does.
func writeChecksums(path string) error {
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		if entry.IsDir() || entry.Name() == filepath.Base(path) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), entry.Name())
	}
	return os.WriteFile(path, sums, 0o644)
}
