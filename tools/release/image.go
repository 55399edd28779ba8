package main

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	imageRepository = "ghcr.io/tenon-sh/"
	// imageUser is the conventional non-root user of distroless images.
	imageUser = "65532:65532"
)

func (r *release) packImages(ctx context.Context, p platform, tenon file) error {
	provider, err := r.build(ctx, "provider-tenon", p)
	if err != nil {
		return err
	}
	var image imagev1.Image
	for _, program := range []file{tenon, provider} {
		if image, err = r.image(p, program); err != nil {
			return err
		}
		if err := r.writeImage(image, program.name, fmt.Sprintf("%s-image_%s_%s.tar", program.name, r.version, p)); err != nil {
			return err
		}
	}
	// The loop ended on the provider's image.
	if image, err = crossplanePackage(image); err != nil {
		return err
	}
	return r.writeImage(image, provider.name, fmt.Sprintf("%s_%s_%s.xpkg", provider.name, r.version, p))
}

// crossplanePackage adds the metadata and CRDs to the provider's image, in the layer that Crossplane looks for.
func crossplanePackage(runtime imagev1.Image) (imagev1.Image, error) {
	documents, err := readFiles("crossplane/crossplane.yaml", "crossplane/crds/*.yaml")
	if err != nil {
		return nil, err
	}
	stream := file{name: "package.yaml", mode: 0o644}
	for _, document := range documents {
		stream.data = fmt.Appendf(stream.data, "---\n%s", bytes.TrimPrefix(document.data, []byte("---\n")))
	}
	layer, err := layerOf(stream)
	if err != nil {
		return nil, err
	}
	digest, digestErr := layer.Digest()
	config, configErr := runtime.ConfigFile()
	if err := errors.Join(digestErr, configErr); err != nil {
		return nil, err
	}
	// A tarball has no annotations, so `crossplane xpkg push` derives the layer's annotation from this label.
	labelled := config.DeepCopy().Config
	labelled.Labels["io.crossplane.xpkg:"+digest.String()] = "base"
	if runtime, err = mutate.Config(runtime, labelled); err != nil {
		return nil, err
	}
	return mutate.AppendLayers(runtime, layer)
}

// image holds one program and the public certificate authorities, and nothing else.
func (r *release) image(p platform, program file) (imagev1.Image, error) {
	base, err := mutate.ConfigFile(empty.Image, &imagev1.ConfigFile{
		OS: p.os, Architecture: p.arch, RootFS: imagev1.RootFS{Type: "layers"},
		Config: imagev1.Config{
			Entrypoint: []string{"/" + program.name},
			User:       imageUser,
			Labels: map[string]string{
				"org.opencontainers.image.source":   "https://github.com/tenon-sh/tenon",
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	layer, err := layerOf(certificateAuthorities(), program)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func certificateAuthorities() file {
	f := file{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644}
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			f.data = append(f.data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return f
}

func layerOf(files ...file) (imagev1.Layer, error) {
	var content bytes.Buffer
	if err := writeTar(&content, files); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}

func (r *release) writeImage(image imagev1.Image, repository, fileName string) error {
	tag, err := name.NewTag(imageRepository + repository + ":" + r.version)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(filepath.Join(r.out, fileName), tag, image)
}
