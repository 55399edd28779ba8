package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/simulate"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
)

// problem is a workload for an empty cluster with one pool.
type problem struct {
	types        []*catalog.InstanceType
	requirements []v1.Requirement
	workload     workload.Workload
	daemonSets   int
}

// Each DaemonSet requests this much.
const daemonCPU, daemonMemory = "100m", "128Mi"

func (p problem) daemonPods() []*corev1.Pod {
	return clustertest.Pods("daemon", p.daemonSets, daemonCPU, clustertest.Request("memory", daemonMemory), clustertest.OwnedBy("DaemonSet"))
}

// bound returns a lower bound on the hourly price of any plan.
func (p problem) bound() float64 {
	var overhead cluster.Resources
	for _, pod := range p.daemonPods() {
		overhead.Add(&cluster.NewPod(pod).Requests, 1)
	}
	return p.workload.Bound(p.types, p.requirements, overhead)
}

// fleet sums up a plan.
type fleet struct {
	nodes, pods int
	price       float64
}

// solver goes from decoded objects to a finished plan.
type solver func() (fleet, error)

func tenon(p problem) solver {
	c := clustertest.New(p.types...)
	c.Pool("default", p.requirements...)
	c.Pending(p.workload.Pods()...)
	for _, pod := range p.daemonPods() {
		c.DaemonSet(pod.Name, daemonCPU, clustertest.Request("memory", daemonMemory))
	}
	return func() (fleet, error) { return sum(scheduler.Provision(c.Snapshot(), clustertest.Now())), nil }
}

func sum(plan scheduler.Plan) fleet {
	f := fleet{nodes: len(plan.Nodes), pods: len(plan.Placed), price: plan.Price()}
	for _, n := range plan.Nodes {
		f.pods += len(n.Pods)
	}
	return f
}

// source supplies instance types and workloads: built in and generated, or from a folder.
type source struct {
	folder string
	seed   uint64
}

func (s source) types() ([]*catalog.InstanceType, error) {
	if s.folder == "" {
		return workload.Types(nil), nil
	}
	file, err := os.Open(filepath.Join(s.folder, "ec2-catalog.csv"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	market, err := simulate.ReadCatalog(file, workload.Zones())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return workload.Types(market), nil
}

func (s source) workload(kind workload.Kind, pods int) (workload.Workload, error) {
	if s.folder == "" {
		return workload.Generate(kind, pods, s.seed), nil
	}
	file, err := os.Open(filepath.Join(s.folder, "workloads", fmt.Sprintf("%s-%d.csv", kind, pods)))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = 4
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	var w workload.Workload
	for i := 1; i < len(rows); i++ {
		d := workload.Deployment{Rule: workload.Rule(rows[i][3])}
		if _, err := fmt.Sscan(strings.Join(rows[i][:3], " "), &d.Replicas, &d.MilliCPU, &d.MemoryMiB); err != nil {
			return nil, fmt.Errorf("%s: line %d must be replicas,cpu_milli,memory_mib,rule: %w", file.Name(), i+1, err)
		}
		w = append(w, d)
	}
	return w, nil
}
