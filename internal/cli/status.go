package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// usage is what pods request of some nodes. CPU is in thousandths and memory in bytes.
type usage struct {
	Pods              int   `json:"pods"`
	CPURequested      int64 `json:"cpuRequested"`
	CPUAllocatable    int64 `json:"cpuAllocatable"`
	MemoryRequested   int64 `json:"memoryRequested"`
	MemoryAllocatable int64 `json:"memoryAllocatable"`
}

func (u *usage) add(n *cluster.Node) {
	u.Pods += len(n.Pods)
	u.CPURequested += n.Requested.CPU
	u.CPUAllocatable += n.Allocatable().CPU
	u.MemoryRequested += n.Requested.Memory
	u.MemoryAllocatable += n.Allocatable().Memory
}

func (u *usage) cpuShare() string    { return percentOf(u.CPURequested, u.CPUAllocatable) }
func (u *usage) memoryShare() string { return percentOf(u.MemoryRequested, u.MemoryAllocatable) }

func percentOf(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}

// fleetStatus is the output of tenon status.
type fleetStatus struct {
	// Controller names the process that holds the Lease, and is empty while none does.
	Controller  string       `json:"controller"`
	Pools       []poolStatus `json:"pools"`
	PendingPods int          `json:"pendingPods"`
	CostPerHour float64      `json:"costPerHour"`
}

type poolStatus struct {
	Name        string          `json:"name"`
	Nodes       int             `json:"nodes"`
	Ready       int             `json:"ready"`
	Leaving     int             `json:"leaving"`
	Drifted     int             `json:"drifted"`
	Blocked     int             `json:"blocked"`
	Usage       usage           `json:"usage"`
	CostPerHour float64         `json:"costPerHour"`
	Rollout     v1.RolloutPhase `json:"rollout,omitempty"`
	Wave        int32           `json:"wave,omitempty"`
	Waves       int             `json:"waves,omitempty"`
	// Notes are what a person should know, such as a pause or what blocks a node.
	Notes []string `json:"notes,omitempty"`
}

func newStatusCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Example: "  tenon status\n  tenon status --context prod -o json",
		Short:   "Show each pool's nodes, utilisation, cost and rollout",
		Args:    cobra.NoArgs,
	}
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		kube, err := c.client()
		if err != nil {
			return err
		}
		s, err := state.ReadCluster(cmd.Context(), kube)
		if err != nil {
			return err
		}
		leader, err := controller.Leader(cmd.Context(), kube)
		if err != nil {
			return err
		}
		status := summarize(s, time.Now())
		if leader.Held {
			status.Controller = leader.Identity
		}
		if format.isJSON() {
			return writeJSON(cmd.OutOrStdout(), status)
		}
		return status.write(cmd.OutOrStdout())
	}
	return cmd
}

func summarize(s *cluster.Snapshot, now time.Time) *fleetStatus {
	status := &fleetStatus{Pools: []poolStatus{}}
	for _, pool := range s.Pools {
		p := summarizePool(s, pool, now)
		status.CostPerHour += p.CostPerHour
		status.Pools = append(status.Pools, p)
	}
	for _, pod := range s.Pending {
		if pod.Unschedulable() {
			status.PendingPods++
		}
	}
	return status
}

func summarizePool(s *cluster.Snapshot, pool *cluster.Pool, now time.Time) poolStatus {
	progress := &pool.Status.Rollout
	p := poolStatus{Name: pool.Name, Rollout: progress.Phase, Wave: progress.Wave, Waves: len(progress.Waves), Notes: poolNotes(s, pool, now)}
	count := func(counter *int, applies bool) {
		if applies {
			*counter++
		}
	}
	p.Notes = append(p.Notes, irreplaceableNotes(s, pool, now)...)
	var notedReasons []string
	for _, n := range s.NodesOf(pool.Name) {
		p.Nodes++
		p.CostPerHour += n.Price()
		if n.Initialized() {
			p.Usage.add(n)
		}
		if heldUp := cluster.HeldUpLaunch(n.Claim); heldUp != nil && !slices.Contains(notedReasons, heldUp.Reason) {
			notedReasons = append(notedReasons, heldUp.Reason)
			p.Notes = append(p.Notes, fmt.Sprintf("claim %s has no instance yet: %s", n.Claim.Name, heldUp.Message))
		}
		blocker := n.Claim.Status.Blocker
		count(&p.Ready, n.Ready())
		count(&p.Leaving, n.Leaving())
		count(&p.Drifted, len(n.Claim.Status.Drift) > 0)
		count(&p.Blocked, blocker != nil)
		if blocker != nil && !slices.Contains(notedReasons, blocker.Reason) && !slices.Contains(p.Notes, blocker.Message) {
			notedReasons = append(notedReasons, blocker.Reason)
			p.Notes = append(p.Notes, fmt.Sprintf("node %s is blocked: %s", n.Name(), blocker.Message))
		}
	}
	return p
}

func poolNotes(s *cluster.Snapshot, pool *cluster.Pool, now time.Time) []string {
	var notes []string
	add := func(note string) {
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if pool.Closing() {
		add("the pool is being removed")
	}
	if ready := meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
		add(ready.Message)
	}
	if stalled := meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionStalled); stalled != nil {
		add(stalled.Message)
	}
	for i := range pool.Status.FailedMoves {
		add(move.Describe(&pool.Status.FailedMoves[i], pool.Name))
	}
	for _, reason := range []v1.DisruptionReason{v1.ReasonDrifted, v1.ReasonExpired, v1.ReasonEmpty, v1.ReasonUnderutilized} {
		if restriction := disruption.Restriction(pool.NodePool, s.Settings, reason, now); restriction != nil {
			add(restriction.Message)
		}
	}
	if zones := v1.AvoidedZones(pool.NodePool, s.Settings, now); len(zones) > 0 {
		add("avoids " + strings.Join(zones, ", "))
	}
	for _, warning := range disruption.StatusWarnings(s, pool.NodePool) {
		add(warning)
	}
	return notes
}

func (f *fleetStatus) write(w io.Writer) error {
	if len(f.Pools) == 0 {
		fmt.Fprintln(w, "This cluster has no node pools.")
		return nil
	}
	table := newTable(w)
	fmt.Fprintln(table, "POOL\tREADY\tLEAVING\tDRIFTED\tBLOCKED\tPODS\tCPU\tMEMORY\t$/HOUR\tROLLOUT")
	for _, p := range f.Pools {
		rollout := cmp.Or(string(p.Rollout), "-")
		if p.Wave > 0 && p.Rollout != v1.PhaseRollingBack && p.Rollout != v1.PhaseRolledBack {
			rollout += fmt.Sprintf(", wave %d of %d", p.Wave, p.Waves)
		}
		fmt.Fprintf(table, "%s\t%d/%d\t%d\t%d\t%d\t%d\t%s\t%s\t%.3f\t%s\n", p.Name, p.Ready, p.Nodes, p.Leaving, p.Drifted, p.Blocked,
			p.Usage.Pods, p.Usage.cpuShare(), p.Usage.memoryShare(), p.CostPerHour, rollout)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(w, "\nCost: $%.3f an hour. Pods waiting for a node: %d.\n", f.CostPerHour, f.PendingPods)
	if f.Controller == "" {
		fmt.Fprintln(w, "No controller is running, so nothing is launched or replaced; install the chart, or run 'tenon controller'.")
	}
	for _, p := range f.Pools {
		for _, note := range p.Notes {
			fmt.Fprintf(w, "%s: %s\n", p.Name, note)
		}
	}
	return nil
}
