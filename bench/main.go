// Command bench measures Tenon's scheduler side by side with Karpenter's, and says which targets hold.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
)

func main() {
	var s suite
	flag.StringVar(&s.source.folder, "data", "", "read ec2-catalog.csv and workloads/KIND-PODS.csv from this `folder`, and not the built-in catalogue and generators")
	flag.Uint64Var(&s.source.seed, "seed", 1, "seed of the generated workloads")
	flag.BoolVar(&s.withKarpenter, "karpenter", true, "run Karpenter's scheduler too")
	flag.Parse()
	if err := s.run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// runs is how often each of Tenon's figures is measured. Karpenter's take too long to repeat.
const runs = 5

type suite struct {
	source        source
	withKarpenter bool
	types         []*catalog.InstanceType
	table         *tabwriter.Writer
	// verdicts has a line for each target.
	verdicts []string
}

func (s *suite) run(out io.Writer) (err error) {
	if s.types, err = s.source.types(); err != nil {
		return err
	}
	s.table = tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(s.table, "WORKLOAD\tSCHEDULER\tCPU ms\tWALL ms\tALLOCATED MiB\tNODES\t$/h\tOVER BOUND")
	for _, part := range []func() error{s.sideBySide, s.karpenterBestCases, s.scaling, s.largeCluster} {
		if err := part(); err != nil {
			return err
		}
	}
	fmt.Fprintln(s.table, "\nTARGET\tMEASURED\tLIMIT")
	for _, line := range s.verdicts {
		fmt.Fprintln(s.table, line)
	}
	return s.table.Flush()
}

func kinds() []workload.Kind {
	return []workload.Kind{workload.Deployments, workload.Constrained, workload.Unique}
}

func (s *suite) problem(kind workload.Kind, pods int) (problem, error) {
	w, err := s.source.workload(kind, pods)
	return problem{types: s.types, requirements: workload.Requirements(), workload: w}, err
}

// row measures one solver and prints its figures.
func (s *suite) row(name, scheduler string, solve solver, runs, pods int, bound float64) (measurement, error) {
	fmt.Fprintf(os.Stderr, "measuring %s on %s\n", scheduler, name)
	m, err := measure(solve, runs, pods)
	if err != nil {
		return m, fmt.Errorf("%s on %s: %w", scheduler, name, err)
	}
	ratio := "-"
	if bound > 0 {
		ratio = fmt.Sprintf("%.3f", m.price/bound)
	}
	fmt.Fprintf(s.table, "%s\t%s\t%.1f\t%.1f\t%.1f\t%d\t%.2f\t%s\n", name, scheduler, m.milliseconds(), m.wall.Seconds()*1000, m.mebibytes(), m.nodes, m.price, ratio)
	return m, nil
}

func (s *suite) compare(name string, p problem, pods int) (ours, theirs measurement, err error) {
	ours, err = s.row(name, "tenon", tenon(p), runs, pods, p.bound())
	if err == nil && s.withKarpenter {
		theirs, err = s.row(name, "karpenter", karpenter(p), 1, pods, p.bound())
	}
	return ours, theirs, err
}

func (s *suite) atMost(target string, measured, limit float64) {
	s.recordVerdict(target, measured, "at most", limit, measured <= limit)
}

func (s *suite) recordVerdict(target string, measured float64, relation string, limit float64, holds bool) {
	verdict := "holds"
	if !holds {
		verdict = "MISSED"
	}
	s.verdicts = append(s.verdicts, fmt.Sprintf("%s\t%.4g\t%s %g\t%s", target, measured, relation, limit, verdict))
}

func (s *suite) sideBySide() error {
	for _, kind := range kinds() {
		for _, pods := range []int{1000, 10_000} {
			p, err := s.problem(kind, pods)
			if err != nil {
				return err
			}
			name := fmt.Sprintf("%s-%d", kind, pods)
			ours, theirs, err := s.compare(name, p, pods)
			if err != nil {
				return err
			}
			if pods == 10_000 {
				s.checkTargets(name, kind, ours, theirs, p.bound())
			}
		}
	}
	return nil
}

func (s *suite) checkTargets(name string, kind workload.Kind, ours, theirs measurement, bound float64) {
	minSpeedup, maxCostRatio := 50.0, 1.03
	if kind == workload.Unique {
		minSpeedup, maxCostRatio = 20, 1.05
	}
	s.atMost(name+": cost over bound", ours.price/bound, maxCostRatio)
	if s.withKarpenter {
		s.atMost(name+": cost over Karpenter's", ours.price/theirs.price, 1)
		speedup := theirs.milliseconds() / ours.milliseconds()
		s.recordVerdict(name+": times faster than Karpenter", speedup, "at least", minSpeedup, speedup >= minSpeedup)
	}
}

// karpenterBestCases runs the settings in which Karpenter's preference for large nodes costs it least.
func (s *suite) karpenterBestCases() error {
	const pods = 1000
	capped, err := s.problem(workload.Deployments, pods)
	if err != nil {
		return err
	}
	withDaemons := capped
	withDaemons.daemonSets = 3
	capped.requirements = append(workload.Requirements(), clustertest.Require(v1.LabelInstanceCPU, v1.OpLt, "17"))
	if _, _, err := s.compare("deployments-1000, at most 16 vCPUs", capped, pods); err != nil {
		return err
	}
	_, _, err = s.compare("deployments-1000, 3 DaemonSets", withDaemons, pods)
	return err
}

// scaling always uses generated workloads, so that both sizes come from the same distribution.
func (s *suite) scaling() error {
	for _, kind := range kinds() {
		var sizes [2]measurement
		for i, pods := range []int{10_000, 100_000} {
			p := problem{types: s.types, requirements: workload.Requirements(), workload: workload.Generate(kind, pods, s.source.seed+1)}
			var err error
			if sizes[i], err = s.row(fmt.Sprintf("%s-%d, next seed", kind, pods), "tenon", tenon(p), runs, pods, p.bound()); err != nil {
				return err
			}
		}
		name := string(kind) + "-100000: "
		s.atMost(name+"time over 10,000 pods'", sizes[1].milliseconds()/sizes[0].milliseconds(), 15)
		s.atMost(name+"memory over 10,000 pods'", sizes[1].mebibytes()/sizes[0].mebibytes(), 15)
		s.atMost(name+"MiB allocated", sizes[1].mebibytes(), 1024)
	}
	return nil
}

func (s *suite) largeCluster() error {
	m, err := s.row("1 pod, 5,000 nodes, 150,000 pods", "tenon", onePending(s.types, s.source.seed), runs, 1, 0)
	s.atMost("1 pod on 5,000 nodes: CPU ms", m.milliseconds(), 50)
	return err
}
