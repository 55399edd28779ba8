package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
)

func (d *demo) apply(ctx context.Context, release awssim.Release) error {
	d.image = "al2023@" + release.Version
	return d.runTerraform(ctx, "apply", "-auto-approve", "-var", "image="+d.image)
}

// runTerraform shows the gist of Terraform's output, and the fleet's progress beside it.
func (d *demo) runTerraform(ctx context.Context, args ...string) error {
	line := filepath.Base(d.terraform) + " " + strings.Join(args, " ")
	d.out.command(line)
	output, input := io.Pipe()
	cmd := exec.Command(d.terraform, append(args, "-no-color", "-input=false")...)
	cmd.Dir = d.workDir()
	cmd.Env = append(d.box.Environ(), "TF_IN_AUTOMATION=1")
	cmd.Stdout, cmd.Stderr = input, input
	terraform, err := process.Start(cmd)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, terraform.Kill)()
	transcript := make(chan string)
	go func() { transcript <- d.relay(output) }()
	wait.Until(func() {
		if f, err := d.observe(ctx); err == nil {
			d.out.progress(f.progress())
		}
	}, pollInterval, terraform.Done())
	_ = input.Close()
	text := <-transcript
	if err := terraform.Wait(); err != nil {
		return fmt.Errorf("%s: %w\n%s", line, err, text)
	}
	return nil
}

// relay shows what follows the listing of a plan, and returns everything.
func (d *demo) relay(output io.Reader) string {
	var all strings.Builder
	showing := false
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line := lines.Text()
		all.WriteString(line + "\n")
		showing = showing || strings.HasPrefix(line, "Plan:") || strings.HasPrefix(line, "No changes.")
		if showing && strings.TrimSpace(line) != "" && !strings.Contains(line, ": Still ") {
			d.out.quote(line)
		}
	}
	return all.String()
}
