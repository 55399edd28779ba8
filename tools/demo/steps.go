package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/budget"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
	"github.com/tenon-sh/tenon/internal/sandbox/tools"
)

// What examples/quickstart declares.
const (
	poolName = "default"
	minNodes = 2
)

type step struct {
	title string
	run   func(context.Context) error
}

func (d *demo) steps() []step {
	return []step{
		{"Start a cluster with no nodes and no controller", d.startSandbox},
		{"Apply examples/quickstart: the provider launches the first nodes itself", d.applyQuickstart},
		{"Start the controller and scale a Deployment", d.scaleUp},
		{"Apply a bad image: a pod fails on the canary, and is put back", d.rollOutBadImage},
		{"Apply a good image: each node is replaced, the new one first", d.rollOutGoodImage},
		{"Plan again", d.planAgain},
		{"Stop the controller and destroy", d.destroy},
	}
}

func (d *demo) startSandbox(ctx context.Context) (err error) {
	d.box, err = sandbox.Start(ctx, sandbox.Config{
		Dir: d.dir, AWS: awssim.Behavior{Throttle: 1},
		Kubelet: kubelet.Behavior{BootTime: time.Second, BootJitter: time.Second},
	})
	if err != nil {
		return err
	}
	ctrllog.SetLogger(logr.Discard())
	if d.client, err = kube.NewClient(d.box.ControlPlane.RESTConfig()); err != nil {
		return err
	}
	if d.clientset, err = kubernetes.NewForConfig(d.box.ControlPlane.RESTConfig()); err != nil {
		return err
	}
	d.out.say("Real:      etcd, and the API server, scheduler and controller manager of Kubernetes %s", d.box.ControlPlane.Version)
	d.out.say("Simulated: AWS, at its wire protocols, and each instance's kubelet")
	return d.box.MirrorProvider(filepath.Join(d.bin, sandbox.ProviderProgram))
}

func (d *demo) applyQuickstart(ctx context.Context) error {
	if err := d.copyQuickstart(); err != nil {
		return err
	}
	if err := d.runTerraform(ctx, "init"); err != nil {
		return err
	}
	releases := d.box.AWS.Releases()
	if err := d.apply(ctx, releases[len(releases)-1]); err != nil {
		return err
	}
	f, err := d.observe(ctx)
	if err != nil {
		return err
	}
	d.out.table(f.table())
	return d.out.verify(f.countInState(ready) == minNodes, "apply returned with %d nodes Ready, and no controller in the cluster", minNodes)
}

func (d *demo) scaleUp(ctx context.Context) (err error) {
	d.out.command("tenon controller &")
	cmd := exec.Command(filepath.Join(d.bin, "tenon"), "controller")
	cmd.Env = d.box.Environ()
	if d.controller, err = process.StartLogged(cmd, d.controllerLog()); err != nil {
		return err
	}
	d.out.say("Deployment %s: %d pods of %s CPU. Its disruption budget keeps %d available.", appName, replicas, podCPU, minAvailable)
	if err := errors.Join(d.client.Create(ctx, deployment()), d.client.Create(ctx, disruptionBudget())); err != nil {
		return err
	}
	f, err := d.await(ctx, (*fleet).settled)
	if err != nil {
		return err
	}
	return d.out.verify(len(f.nodes) > minNodes, "the fleet grew to %d nodes, and kube-scheduler bound all %d pods", len(f.nodes), replicas)
}

func (d *demo) rollOutBadImage(ctx context.Context) error {
	before, err := d.observe(ctx)
	if err != nil {
		return err
	}
	stable := d.box.AWS.Releases()
	bad := d.box.AWS.PublishImage(awssim.ImageFault{CrashesPods: true})
	d.out.say("Nodes of image %s turn Ready, and then every pod on them crashes.", bad.Version)
	f, seen, err := d.rollOut(ctx, bad, v1.PhaseRolledBack)
	if err != nil {
		return err
	}
	lost := len(before.nodes) - f.survivorsOf(before)
	version := stable[len(stable)-1].Version
	return errors.Join(
		d.out.verify(seen.crashed.Len() > 0 && f.readyPods == replicas, "%s crashed on the canary, and all %d are Ready again", format.Count(seen.crashed.Len(), "pod"), f.readyPods),
		d.out.verify(lost == 0, "%d of %d old nodes were lost", lost, len(before.nodes)),
		d.out.verify(f.allOn(version), "every node is on %s again", version),
	)
}

func (d *demo) rollOutGoodImage(ctx context.Context) error {
	good := d.box.AWS.PublishImage(awssim.ImageFault{})
	f, _, err := d.rollOut(ctx, good, v1.PhaseComplete)
	if err != nil {
		return err
	}
	return d.out.verify(f.allOn(good.Version), "every node is on %s", good.Version)
}

// rollOut applies an image and waits for the rollout to end in a phase, watching the disruption budget.
func (d *demo) rollOut(ctx context.Context, release awssim.Release, end v1.RolloutPhase) (*fleet, disruption, error) {
	selector, err := metav1.LabelSelectorAsSelector(appSelector())
	if err != nil {
		return nil, disruption{}, err
	}
	watcher, err := budget.Watch(ctx, d.clientset, metav1.NamespaceDefault, selector, minAvailable)
	if err != nil {
		return nil, disruption{}, err
	}
	stopCounting, err := watchDisruption(ctx, d.clientset)
	if err != nil {
		return nil, disruption{}, errors.Join(err, watcher.Stop(ctx))
	}
	var f *fleet
	err = d.apply(ctx, release)
	if end == v1.PhaseRolledBack {
		_, failed := errors.AsType[*exec.ExitError](err)
		err = d.out.verify(failed && ctx.Err() == nil, "the apply failed, with the evidence")
	}
	if err == nil {
		f, err = d.await(ctx, func(f *fleet) bool { return f.pool.Status.Rollout.Phase == end && f.settled() })
	}
	breach := watcher.Stop(ctx)
	seen := stopCounting()
	if err != nil {
		return nil, disruption{}, err
	}
	kept := breach == nil && seen.fewestReady >= minAvailable
	return f, seen, errors.Join(breach, d.out.verify(kept, "never fewer than %d of %d pods were Ready, and the budget asks for %d", seen.fewestReady, replicas, minAvailable))
}

func (d *demo) planAgain(ctx context.Context) error {
	err := d.runTerraform(ctx, "plan", "-detailed-exitcode", "-var", "image="+d.image)
	return errors.Join(err, d.out.verify(err == nil, "the plan is empty"))
}

func (d *demo) destroy(ctx context.Context) error {
	d.out.command("kill %1")
	if err := d.controller.Stop(time.Minute); err != nil {
		return fmt.Errorf("stop the controller: %w", err)
	}
	d.controller = nil
	if err := d.runTerraform(ctx, "destroy", "-auto-approve", "-var", "image="+d.image); err != nil {
		return err
	}
	instances := len(d.box.AWS.Instances())
	templates := len(d.box.AWS.LaunchTemplates())
	profiles := len(d.box.AWS.InstanceProfiles())
	return d.out.verify(instances+templates+profiles == 0,
		"left in the account: %d instances, %d launch templates, %d instance profiles", instances, templates, profiles)
}

// copyQuickstart leaves out any state and lock file of the user's own runs, and keeps ours out of the checkout.
func (d *demo) copyQuickstart() error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	example := os.DirFS(filepath.Join(root, "examples", "quickstart"))
	names, err := fs.Glob(example, "*.tf")
	if err := errors.Join(err, os.Mkdir(d.workDir(), 0o750)); err != nil {
		return err
	}
	for _, name := range names {
		text, err := fs.ReadFile(example, name)
		if err := errors.Join(err, os.WriteFile(filepath.Join(d.workDir(), name), text, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) workDir() string       { return filepath.Join(d.dir, "quickstart") }
func (d *demo) controllerLog() string { return filepath.Join(d.dir, "controller.log") }
