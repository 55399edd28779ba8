package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

type compiler struct {
	version string
	// scratch holds built programs until they are packed.
	scratch string
	static  bool
}

func (c compiler) build(ctx context.Context, program string, p platform) (file, error) {
	fmt.Fprintln(os.Stderr, "Building", program, "for", p)
	name := p.executable(program)
	path := filepath.Join(c.scratch, name)
	args := []string{"build", "-o", path, "-ldflags=-s -w -X github.com/tenon-sh/tenon/internal/version.release=" + c.version}
	env := append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch)
	if c.static {
		args = append(args, "-trimpath")
		env = append(env, "CGO_ENABLED=0")
	}
	cmd := exec.CommandContext(ctx, "go", append(args, "./cmd/"+program)...)
	cmd.Env = env
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return file{}, fmt.Errorf("build %s: %w", program, err)
	}
	data, err := os.ReadFile(path)
	return file{name: name, mode: 0o755, data: data}, err
}
