package soak_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	xpv1 "github.com/tenon-sh/tenon/crossplane/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
	"github.com/tenon-sh/tenon/test/harness"
)

// takeover is more than a host needs to start and to wait out a dead leader's Lease.
const takeover = time.Minute

// resident is a host that is started again whenever it ends, as its pod would be.
type resident struct {
	w       *world
	log     string
	command []string
	running *process.Process
}

func startResident(w *world, name string, command ...string) *resident {
	r := &resident{w: w, log: filepath.Join(w.Dir, name+".log"), command: command}
	r.revive()
	w.T.Cleanup(func() { r.running.Kill() })
	return r
}

func (r *resident) revive() {
	if r.running != nil && !ended(r.running) {
		return
	}
	running, err := process.StartLogged(r.w.Command(r.command[0], r.command[1:]...), r.log)
	if assert.NoError(r.w.T, err) {
		r.running = running
	}
}

func ended(p *process.Process) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

func (r *resident) logged() string {
	text, _ := os.ReadFile(r.log) // A missing log is an empty one.
	return string(text)
}

// hosts are the chart's controller, the Crossplane provider, and Terraform.
type hosts struct {
	*world
	proxy             *proxy
	chart, crossplane *resident
	// tenon and terraform are programs, and workspace is where the second runs.
	tenon, terraform, workspace string
}

func startChartHost(w *world, p *proxy, tenon string) *resident {
	return startResident(w, "controller", tenon, "controller", "--kubeconfig", p.kubeconfig(w, "chart", w.ChartToken()))
}

func startHosts(w *world, tenon string) *hosts {
	h := &hosts{world: w, proxy: startProxy(w), tenon: harness.Program(w.T, "tenon"), terraform: harness.Tool(w.T, "tofu"), workspace: w.T.TempDir()}
	h.chart = startChartHost(w, h.proxy, tenon)
	w.InstallProviderCRDs()
	config := &xpv1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	config.Spec = xpv1.ConfigSpec{
		Cluster:       xpv1.Cluster{Source: xpv1.SourceInjectedIdentity, Name: awssim.ClusterName},
		AWS:           &xpv1.AWS{Source: xpv1.SourceInjectedIdentity, Region: awssim.Region},
		RunController: new(true),
	}
	w.Create(config)
	h.crossplane = startResident(w, "crossplane", harness.Program(w.T, "provider-tenon"), "--kubeconfig", h.proxy.kubeconfig(w, "crossplane", w.RESTConfig().BearerToken))

	w.MirrorProvider()
	require.NoError(w.T, os.WriteFile(filepath.Join(h.workspace, "main.tf"), fmt.Appendf(nil, configuration, w.AWS.AddImage(awssim.Image{}).ID), 0o600))
	w.Until("a host leads", func() bool { return w.observer.Leader() != "" })
	for _, cmd := range []*exec.Cmd{h.terraformCommand("init"), h.terraformCommand("apply", "-auto-approve", "-var=edit=0")} {
		result := harness.Run(w.T, cmd)
		require.Zero(w.T, result.Code, result.Stdout+result.Stderr)
	}
	return h
}

const configuration = `
terraform {
  required_providers {
    tenon = { source = "tenon-sh/tenon" }
  }
}
variable "edit" {}
resource "tenon_ec2_node_class" "own" {
  name                          = "terraform"
  role                          = "sandbox-node"
  ami_family                    = "AL2023"
  ami_selector_terms            = [{ id = %q }]
  subnet_selector_terms         = [{ tags = { "karpenter.sh/discovery" = "sandbox" } }]
  security_group_selector_terms = [{ tags = { "karpenter.sh/discovery" = "sandbox" } }]
  tags                          = { edit = var.edit }
}
resource "tenon_node_pool" "own" {
  name                = "terraform"
  node_class_revision = tenon_ec2_node_class.own.revision
  min_nodes           = 1
  limits              = { nodes = 1 }
  template = {
    spec = {
      node_class_ref = { name = tenon_ec2_node_class.own.name }
      requirements   = [{ key = "node.kubernetes.io/instance-type", operator = "In", values = ["m5.large"] }]
    }
  }
}
`

func (h *hosts) terraformCommand(args ...string) *exec.Cmd {
	cmd := h.Command(h.terraform, append(args, "-no-color", "-input=false")...)
	cmd.Dir = h.workspace
	return cmd
}

// leader waits until a resident that still runs has the Lease.
func (h *hosts) leader(ctx context.Context, other string) (leader *resident, identity string) {
	within(ctx, takeover, func() bool {
		identity = h.observer.Leader()
		for _, r := range []*resident{h.chart, h.crossplane} {
			if r.revive(); identity != "" && identity != other && strings.Contains(r.logged(), identity) {
				leader = r
			}
		}
		return leader != nil || !last(ctx, 200*time.Millisecond)
	})
	if leader == nil && ctx.Err() == nil {
		h.T.Errorf("no host has taken the lead from %q within %s", other, takeover)
	}
	return leader, identity
}

// unseat does something to the leader, and waits for its successor.
func (h *hosts) unseat(before, after func(*resident)) step {
	return func(ctx context.Context, _ *rand.Rand) bool {
		leader, identity := h.leader(ctx, "")
		if leader == nil {
			return false
		}
		before(leader)
		defer after(leader)
		successor, _ := h.leader(context.WithoutCancel(ctx), identity)
		return successor != nil
	}
}

func (h *hosts) faults() map[string]step {
	signal := func(s syscall.Signal) func(*resident) { return func(r *resident) { r.running.Signal(s) } }
	return map[string]step{
		"leader killed":  h.unseat(func(r *resident) { r.running.Kill() }, (*resident).revive),
		"leader stopped": h.unseat(func(r *resident) { _ = r.running.Stop(takeover) }, (*resident).revive),
		// The other resident takes over, so the lead passes between the two.
		"leader frozen past its Lease": h.unseat(signal(syscall.SIGSTOP), signal(syscall.SIGCONT)),
		"Terraform leads":              h.applyAlone,
		"API server restart": func(ctx context.Context, random *rand.Rand) bool {
			h.ControlPlane.StopAPIServer()
			last(ctx, between(random, 0, 3*time.Second))
			return assert.NoError(h.T, h.ControlPlane.StartAPIServer(h.T.Context()))
		},
	}
}

// applyAlone stops both residents for an apply. They return when it has taken the lead, or when it has ended.
func (h *hosts) applyAlone(ctx context.Context, random *rand.Rand) bool {
	for _, r := range []*resident{h.chart, h.crossplane} {
		_ = r.running.Stop(takeover)
	}
	cmd := h.terraformCommand("apply", "-auto-approve", fmt.Sprint("-var=edit=", random.Uint32()))
	apply, err := process.StartLogged(cmd, filepath.Join(h.Dir, "terraform.log"))
	if !assert.NoError(h.T, err) {
		return false
	}
	temporaryLeads := func() bool { return strings.HasPrefix(h.observer.Leader(), "guest/") }
	within(ctx, takeover, func() bool { return temporaryLeads() || ended(apply) })
	led := temporaryLeads()
	if random.IntN(2) == 0 {
		within(ctx, takeover, func() bool { return ended(apply) })
	}
	h.leader(context.WithoutCancel(ctx), "")
	// An apply may fail under faults, but it has to end.
	assert.True(h.T, within(h.T.Context(), 3*takeover, func() bool { return ended(apply) }), "terraform apply hangs")
	return led
}

func (h *hosts) clusterFaults() map[string]step {
	stale := func(resources ...string) step {
		return func(ctx context.Context, random *rand.Rand) bool {
			resource := pick(random, resources)
			h.proxy.held.Store(resource, true)
			defer h.proxy.held.Delete(resource)
			return last(ctx, between(random, time.Second, 4*time.Second))
		}
	}
	return map[string]step{
		"stale cache of claims or nodes":  stale("nodeclaims", "nodes"),
		"stale cache of pods or budgets":  stale("pods", "poddisruptionbudgets"),
		"stale cache of the declarations": stale("nodepools", "ec2nodeclasses", "nodepoolrevisions"),
		"lost claim":                      h.loseClaim,
		"host of another account":         h.intrude,
	}
}

// loseClaim removes one as a restore from an older backup would, whatever it was doing.
func (h *hosts) loseClaim(ctx context.Context, random *rand.Rand) bool {
	var claims v1.NodeClaimList
	if h.Client.List(ctx, &claims) != nil || len(claims.Items) == 0 {
		return false
	}
	claim := pick(random, claims.Items)
	h.journal.Println("lose", claim.Name)
	done := context.WithoutCancel(ctx)
	if h.Client.Patch(done, &claim, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))) != nil {
		return false
	}
	return within(done, takeover, func() bool { return client.IgnoreNotFound(h.Client.Delete(done, &claim)) == nil })
}

// intrude starts a host whose credentials are another account's. It has to decline.
func (h *hosts) intrude(context.Context, *rand.Rand) bool {
	ctx, cancel := context.WithTimeout(h.T.Context(), 2*takeover)
	defer cancel()
	cmd := exec.CommandContext(ctx, h.tenon, "controller")
	cmd.Env = append(h.Environ(), "AWS_ACCESS_KEY_ID="+awssim.OtherAccessKey)
	out, err := cmd.CombinedOutput()
	assert.True(h.T, err != nil && ctx.Err() == nil, "the host of another account ran on: %s", out)
	return strings.Contains(string(out), awssim.OtherAccount)
}

func (h *hosts) assertSound() {
	for _, r := range []*resident{h.chart, h.crossplane} {
		log := r.logged()
		for _, trouble := range []string{"DATA RACE", "panic"} {
			if at := strings.Index(log, trouble); at >= 0 {
				h.T.Errorf("%s: %.3000s", r.log, log[at:])
			}
		}
		assert.True(h.T, strings.Contains(log, `"Leading"`), "%s never led", r.log)
	}
	assert.False(h.T, slices.ContainsFunc(h.AWS.Calls(), func(c awssim.Call) bool {
		return c.AccessKey == awssim.OtherAccessKey && strings.HasPrefix(c.Action, "ec2:")
	}), "the host of another account called EC2")
}
