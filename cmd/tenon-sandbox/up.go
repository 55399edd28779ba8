package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/daemon"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
	"github.com/tenon-sh/tenon/internal/sandbox/tools"
)

const (
	logFile = "sandbox.log"
	// readyPollInterval is short because a person is waiting for the command to return.
	readyPollInterval = 100 * time.Millisecond
)

type upOptions struct {
	config     daemon.Config
	faultRate  float64
	foreground bool
}

func newUpCommand(dir *string) *cobra.Command {
	var o upOptions
	cmd := &cobra.Command{
		Use: "up", Short: "Start an empty sandbox, and return once it is ready", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(*dir); err != nil {
				return err
			}
			if o.foreground {
				return daemon.Serve(cmd.Context(), o.config, func() { o.announce(cmd) })
			}
			if err := startInBackground(cmd.Context(), o.config.Sandbox.Dir); err != nil {
				return err
			}
			o.announce(cmd)
			return nil
		},
	}
	flags := cmd.Flags()
	box := &o.config.Sandbox
	flags.DurationVar(&box.Kubelet.BootTime, "boot-time", 2*time.Second, "how long an instance takes to join")
	flags.DurationVar(&box.Kubelet.BootJitter, "boot-jitter", time.Second, "how much longer an instance may take")
	flags.BoolVar(&box.Kubelet.RequireCNI, "require-cni", false, "keep each node NotReady until it runs a pod labelled k8s-app=aws-node")
	flags.Float64Var(&box.AWS.Throttle, "throttle", 1, "EC2's request limits as a multiple of a default account's; 0 lifts them")
	flags.DurationVar(&box.AWS.ReadLag, "read-lag", 0, "how long EC2's answers leave out a new instance")
	flags.Float64Var(&o.faultRate, "fault-rate", 0, "share of AWS calls, from 0 to 1, that fail with a server error, throttling or a lost reply")
	flags.Uint64Var(&box.Seed, "seed", 1, "seed of instance IDs and of which calls fail")
	flags.StringVar(&box.FeatureGates, "feature-gates", "", "feature gates of the control plane, as in A=true,B=false")
	flags.StringVar(&o.config.Provider, "provider", "", "Terraform provider to offer to init (default: the one beside this program or on PATH)")
	flags.BoolVar(&o.foreground, "foreground", false, "stay in the foreground until interrupted")
	return cmd
}

func (o *upOptions) complete(dir string) (err error) {
	box := &o.config.Sandbox
	// The comparisons are negated so that they refuse NaN too.
	switch {
	case dir == "":
		return errors.New("--dir is empty; name a folder")
	case !(o.faultRate >= 0 && o.faultRate <= 1):
		return fmt.Errorf("--fault-rate is %v; use a share from 0 to 1, such as 0.05", o.faultRate)
	case !(box.AWS.Throttle >= 0):
		return fmt.Errorf("--throttle is %v; use 0 or more", box.AWS.Throttle)
	case min(box.Kubelet.BootTime, box.Kubelet.BootJitter, box.AWS.ReadLag) < 0:
		return errors.New("--boot-time, --boot-jitter and --read-lag cannot be negative")
	}
	if o.faultRate > 0 {
		// A fault sees only the calls that earlier faults let through, so later rates are raised to give equal shares.
		each := o.faultRate / 3
		for i, kind := range []awssim.FaultKind{awssim.ServerError, awssim.Throttled, awssim.LostReply} {
			o.config.Faults = append(o.config.Faults, awssim.Fault{Kind: kind, Rate: each / (1 - float64(i)*each)})
		}
	}
	o.config.Provider = cmp.Or(o.config.Provider, findProvider())
	if box.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	return daemon.CheckFree(box.Dir)
}

func findProvider() string {
	self, _ := os.Executable()
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), sandbox.ProviderProgram), sandbox.ProviderProgram} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

func (o *upOptions) announce(cmd *cobra.Command) {
	if o.config.Provider == "" {
		cmd.PrintErrf("Warning: %s was not found, so terraform init will fail. Run make build, or pass --provider.\n", sandbox.ProviderProgram)
	}
	env := sandbox.ShellQuote(filepath.Join(o.config.Sandbox.Dir, sandbox.EnvFile))
	fmt.Fprintf(cmd.OutOrStdout(), "The sandbox is ready. Point this shell at it with:\n\n  . %s\n", env)
}

// startInBackground runs this same command line again with --foreground, in a session of its own.
func startInBackground(ctx context.Context, dir string) error {
	// A first run builds the control plane. Doing that here shows the progress.
	for _, program := range []string{"etcd", "kube-apiserver"} {
		if _, err := tools.Find(ctx, program); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, logFile))
	if err != nil {
		return err
	}
	defer log.Close()
	child := exec.Command(self, append(os.Args[1:], "--foreground")...)
	child.Stdout = log
	child.Stderr = log
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case <-ctx.Done():
			_ = child.Process.Signal(syscall.SIGTERM)
			<-ended
			return errors.New("interrupted; the sandbox was stopped")
		case <-ended:
			return fmt.Errorf("the sandbox did not start: %s", strings.TrimPrefix(process.Tail(log.Name(), 20), "Error: "))
		case <-time.After(readyPollInterval):
			if _, err := daemon.ListProfiles.Do(ctx, dir, struct{}{}); err == nil {
				return nil
			}
		}
	}
}

func newDownCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use: "down", Short: "Stop a sandbox, discarding its cluster and account", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !daemon.Running(*dir) {
				cmd.PrintErrf("No sandbox is running in %s.\n", *dir)
			}
			return daemon.Stop(cmd.Context(), *dir)
		},
	}
}
