// Command demo takes a sandbox from terraform apply to running nodes, through a
// failed and a good rollout, and back to nothing. It checks each claim that it prints. Start with steps.go.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
	"github.com/tenon-sh/tenon/internal/sandbox/tools"
)

// exitInterrupted is the status that a shell gives a program ended by SIGINT.
const exitInterrupted = 130

// demo is the state that its steps share.
type demo struct {
	out *narrator
	// bin holds Tenon's programs, and dir all that the demo writes.
	bin, dir  string
	terraform string

	box        *sandbox.Sandbox
	client     client.Client
	clientset  kubernetes.Interface
	controller *process.Process
	// image is the alias that the class declares.
	image string
}

func main() {
	bin := flag.String("bin", "bin", "folder of the programs that make build writes")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *bin)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted:
		fmt.Fprintln(os.Stderr, "\nInterrupted. Everything is stopped.")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\nError:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, bin string) (err error) {
	d := &demo{out: newNarrator(os.Stdout)}
	if d.bin, err = filepath.Abs(bin); err != nil {
		return err
	}
	if d.terraform, err = tools.AnyTerraform(ctx); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "tenon-demo-"); err != nil {
		return err
	}
	err = d.runSteps(ctx)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nThe logs are in %s", err, d.dir)
	}
	return os.RemoveAll(d.dir)
}

func (d *demo) runSteps(ctx context.Context) error {
	defer func() {
		if d.controller != nil {
			d.controller.Kill()
		}
		if d.box != nil {
			d.box.Stop()
		}
	}()
	steps := d.steps()
	for i, step := range steps {
		d.out.title(fmt.Sprintf("%d/%d  %s", i+1, len(steps), step.title))
		if err := step.run(ctx); err != nil {
			return err
		}
	}
	d.out.title(fmt.Sprintf("Done in %s", d.out.elapsed().Round(time.Second)))
	d.out.say("To try your own Terraform for free, run: bin/tenon-sandbox up")
	return nil
}
