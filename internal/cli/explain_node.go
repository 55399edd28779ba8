package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

// The values of nodeReport.State.
const (
	nodeStays   = "Stays"
	nodeBlocked = "Blocked"
	nodeDue     = "Due"
	nodeLeaving = "Leaving"
)

// nodeReport is the output of tenon explain node.
type nodeReport struct {
	Node         string  `json:"node"`
	Claim        string  `json:"claim"`
	Pool         string  `json:"pool"`
	InstanceType string  `json:"instanceType,omitempty"`
	CapacityType string  `json:"capacityType,omitempty"`
	Zone         string  `json:"zone,omitempty"`
	PricePerHour float64 `json:"pricePerHour"`
	Usage        usage   `json:"usage"`
	// HeldUpLaunch says why the claim has no instance yet.
	HeldUpLaunch string `json:"heldUpLaunch,omitempty"`

	State   string              `json:"state"`
	Reason  v1.DisruptionReason `json:"reason,omitempty"`
	Message string              `json:"message,omitempty"`
	Blocker *v1.Blocker         `json:"blocker,omitempty"`
	Until   time.Time           `json:"until,omitzero"`

	Departure *v1.Departure   `json:"departure,omitempty"`
	Drift     []v1.Difference `json:"drift,omitempty"`
	ExpiresAt time.Time       `json:"expiresAt,omitzero"`
	EndsAt    time.Time       `json:"endsAt,omitzero"`
}

func newExplainNodeCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "node NAME",
		Example: "  tenon explain node ip-10-0-1-23.ec2.internal",
		Short:   "Say why a node stays or goes, what blocks it and until when",
		Long:    "Say why a node stays or goes, by making the controller's own decision on the live cluster.\nNAME is that of the Node or of its NodeClaim.",
		Args:    cobra.ExactArgs(1),
	}
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		snapshot, ledger, err := c.decisionInput(cmd.Context())
		if err != nil {
			return err
		}
		report, err := explainNode(snapshot, ledger, args[0], time.Now())
		if err != nil {
			return err
		}
		if format.isJSON() {
			return writeJSON(cmd.OutOrStdout(), report)
		}
		return report.write(cmd.OutOrStdout())
	}
	return cmd
}

func explainNode(s *cluster.Snapshot, ledger disruption.Ledger, name string, now time.Time) (*nodeReport, error) {
	n := s.Node(name)
	switch {
	case n == nil:
		return nil, fmt.Errorf("there is no node or claim %q; 'kubectl get nodeclaims.tenon.sh' lists Tenon's", name)
	case n.Claim == nil:
		return nil, fmt.Errorf("node %s is not Tenon's, so Tenon never removes it", name)
	}
	r := &nodeReport{Node: n.Name(), Claim: n.Claim.Name, Pool: n.Pool(), PricePerHour: n.Price(), Drift: n.Claim.Status.Drift}
	r.Usage.add(n)
	if instance := n.Claim.Status.Instance; instance != nil {
		r.InstanceType = instance.Type
		r.CapacityType = instance.CapacityType
		r.Zone = instance.Zone
	}
	if heldUp := cluster.HeldUpLaunch(n.Claim); heldUp != nil {
		r.HeldUpLaunch = heldUp.Message
	}
	pool := s.Pool(n.Pool())
	if pool != nil {
		life := disruption.LifetimeOf(pool, n)
		r.ExpiresAt, r.EndsAt = life.Expires.UTC(), life.Ends.UTC()
	}
	if n.Leaving() {
		r.setState(nodeLeaving, v1.ReasonDeleted, "")
		r.Departure = n.Claim.Status.Departure
		if r.Departure != nil {
			r.setState(nodeLeaving, r.Departure.Reason, r.Departure.Message)
			r.Blocker = disruption.NewInspector(s, now).DrainBlocker(n)
		}
		return r, nil
	}
	verdict, decided := disruption.Decide(s, rollout.DisruptionInput(s, ledger, now), now).Verdicts[n.Claim.Name]
	switch {
	case pool == nil:
		r.setState(nodeDue, v1.ReasonOrphaned, "its pool does not exist")
	case !decided:
		r.setState(nodeDue, v1.ReasonTeardown, "its pool is being removed by force")
	default:
		r.setVerdict(verdict, pool)
	}
	return r, nil
}

func (r *nodeReport) setState(state string, reason v1.DisruptionReason, message string) {
	r.State = state
	r.Reason = reason
	r.Message = message
}

func (r *nodeReport) setVerdict(verdict disruption.Verdict, pool *cluster.Pool) {
	r.setState(nodeDue, verdict.Reason, verdict.Message)
	if verdict.Blocker == nil {
		return
	}
	r.State = nodeBlocked
	r.Blocker = &verdict.Blocker.Blocker
	r.Until = verdict.Blocker.Until.UTC()
	if verdict.Message != "" {
		return
	}
	// Without a message, there is no reason for the node to go.
	r.State = nodeStays
	if next := pool.Status.Rollout.NextStep; len(r.Drift) > 0 && next != "" {
		r.Message = "it has drifted, and the rollout has not released it: " + next
	}
}

func (r *nodeReport) write(w io.Writer) error {
	table := newTable(w)
	row := func(name, format string, args ...any) {
		fmt.Fprintf(table, "%s:\t%s\n", name, fmt.Sprintf(format, args...))
	}
	row("Node", "%s (claim %s, pool %s)", r.Node, r.Claim, r.Pool)
	if r.InstanceType != "" {
		row("Instance", "%s %s in %s, $%.4f an hour", r.CapacityType, r.InstanceType, r.Zone, r.PricePerHour)
	}
	if r.HeldUpLaunch != "" {
		row("Instance", "none yet: %s", r.HeldUpLaunch)
	}
	row("Requested", "%s of CPU and %s of memory, by %d pods", r.Usage.cpuShare(), r.Usage.memoryShare(), r.Usage.Pods)
	switch r.State {
	case nodeStays:
		row("Verdict", "%s", strings.TrimSuffix("stays; "+r.Message, "; "))
	case nodeBlocked:
		row("Verdict", "should go as %s: %s", r.Reason, r.Message)
	case nodeDue:
		row("Verdict", "goes next, as %s: %s", r.Reason, r.Message)
	default:
		row("Verdict", "%s", strings.TrimSuffix(fmt.Sprintf("is leaving as %s: %s", r.Reason, r.Message), ": "))
	}
	if d := r.Departure; d != nil {
		row("Phase", "%s", strings.TrimSuffix(fmt.Sprintf("%s; %s", cmp.Or(d.Phase, v1.PhaseDraining), d.Waiting), "; "))
	}
	if r.Blocker != nil {
		row("Kept by", "%s: %s", r.Blocker.Reason, r.Blocker.Message)
	}
	for _, d := range r.Drift {
		row("Drift", "%s", d)
	}
	for _, moment := range []struct {
		name string
		at   time.Time
	}{{"Until", r.Until}, {"Expires", r.ExpiresAt}, {"Lifetime ends", r.EndsAt}} {
		if !moment.at.IsZero() {
			row(moment.name, "%s", moment.at.Format(time.RFC3339))
		}
	}
	return table.Flush()
}
