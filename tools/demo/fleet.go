package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/budget"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
)

const (
	// pollInterval is short enough for the progress to look live.
	pollInterval = 300 * time.Millisecond
	// stepTimeout only ends a demo that is stuck: a step takes far less.
	stepTimeout = 5 * time.Minute
)

// fleet is a snapshot of the pool, its instances and the Deployment's pods.
type fleet struct {
	pool  v1.NodePool
	class v1.EC2NodeClass
	nodes []node
	// pods counts all of the Deployment's, and readyPods the healthy ones.
	pods, readyPods int
}

type node struct {
	awssim.Instance
	state string
	price float64
	pods  int
}

// The states of a node.
const (
	starting = "Starting"
	ready    = "Ready"
	leaving  = "Leaving"
)

func (d *demo) observe(ctx context.Context) (*fleet, error) {
	f := &fleet{}
	var claims v1.NodeClaimList
	var pods corev1.PodList
	key := client.ObjectKey{Name: poolName}
	err := errors.Join(d.client.Get(ctx, key, &f.pool), d.client.Get(ctx, key, &f.class), d.client.List(ctx, &claims), d.client.List(ctx, &pods))
	if err != nil {
		return nil, err
	}
	podsOn := map[string]int{}
	for _, pod := range pods.Items {
		f.pods++
		if budget.Healthy(&pod) {
			f.readyPods++
			podsOn[pod.Spec.NodeName]++
		}
	}
	for _, instance := range d.box.AWS.Instances() {
		n := node{Instance: instance, state: starting}
		for _, claim := range claims.Items {
			if claim.Status.Instance != nil && claim.Status.Instance.ID == instance.ID {
				n.state = stateOf(&claim)
				n.price = claim.Status.Instance.Price()
				n.pods = podsOn[claim.Status.NodeName]
			}
		}
		f.nodes = append(f.nodes, n)
	}
	return f, nil
}

func stateOf(claim *v1.NodeClaim) string {
	switch {
	case claim.Leaving():
		return leaving
	case claim.Reached(v1.ConditionInitialized):
		return ready
	}
	return starting
}

// await shows progress until the fleet is as wanted, and then its table.
func (d *demo) await(ctx context.Context, wanted func(*fleet) bool) (*fleet, error) {
	var f *fleet
	deadline := time.Now().Add(stepTimeout)
	err := wait.PollUntilContextCancel(ctx, pollInterval, false, func(ctx context.Context) (done bool, err error) {
		select {
		case <-d.controller.Done():
			return false, fmt.Errorf("the controller ended:\n%s", process.Tail(d.controllerLog(), 10))
		default:
		}
		f, err = d.observe(ctx)
		if err != nil {
			return false, err
		}
		d.out.progress(f.progress())
		return wanted(f) || time.Now().After(deadline), nil
	})
	if err != nil {
		return nil, err
	}
	d.out.table(f.table())
	if !wanted(f) {
		return nil, fmt.Errorf("gave up after %s; the pool's next step is %q", stepTimeout, f.pool.Status.Rollout.NextStep)
	}
	return f, nil
}

func (f *fleet) count(holds func(node) bool) int {
	return len(slices.DeleteFunc(slices.Clone(f.nodes), func(n node) bool { return !holds(n) }))
}

func (f *fleet) countInState(state string) int {
	return f.count(func(n node) bool { return n.state == state })
}

// settled means that the status is current, no node comes or goes, and every pod is ready.
func (f *fleet) settled() bool {
	return f.pool.Judged(&f.class) && f.countInState(ready) == len(f.nodes) && f.readyPods == replicas
}

func (f *fleet) allOn(release string) bool {
	return f.count(func(n node) bool { return n.Image.Release == release }) == len(f.nodes)
}

func (f *fleet) survivorsOf(earlier *fleet) int {
	return f.count(func(n node) bool {
		return slices.ContainsFunc(earlier.nodes, func(e node) bool { return e.ID == n.ID })
	})
}

func (f *fleet) progress() string {
	text := fmt.Sprintf("nodes: %d ready, %d starting, %d leaving", f.countInState(ready), f.countInState(starting), f.countInState(leaving))
	if f.pods > 0 {
		text += fmt.Sprintf("   pods: %2d/%d ready", f.readyPods, replicas)
	}
	switch rollout := f.pool.Status.Rollout; rollout.Phase {
	case v1.PhaseProgressing, v1.PhaseBaking:
		text += fmt.Sprintf("   wave %d of %d: %s", rollout.Wave, len(rollout.Waves), rollout.Phase)
	case v1.PhaseRollingBack, v1.PhaseRolledBack, v1.PhaseFailed:
		text += "   " + string(rollout.Phase)
	}
	return text
}

func (f *fleet) table() [][]string {
	rows := [][]string{{"INSTANCE", "TYPE", "ZONE", "IMAGE", "STATE", "PODS", "$/HOUR"}}
	for _, n := range f.nodes {
		rows = append(rows, []string{n.ID, n.Type, n.Zone, n.Image.Release, n.state, strconv.Itoa(n.pods), fmt.Sprintf("%.4f", n.price)})
	}
	return rows
}
