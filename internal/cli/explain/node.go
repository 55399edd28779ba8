package explain

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// NodeState is what becomes of a node.
type NodeState string

// The states of a node.
const (
	NodeStays   NodeState = "Stays"
	NodeBlocked NodeState = "Blocked"
	NodeDue     NodeState = "Due"
	NodeLeaving NodeState = "Leaving"
	NodeGone    NodeState = "Gone"
)

// Node says why a node stays or goes.
type Node struct {
	Node         string  `json:"node"`
	Claim        string  `json:"claim"`
	Pool         string  `json:"pool"`
	InstanceID   string  `json:"instanceID,omitempty"`
	InstanceType string  `json:"instanceType,omitempty"`
	CapacityType string  `json:"capacityType,omitempty"`
	Zone         string  `json:"zone,omitempty"`
	PricePerHour float64 `json:"pricePerHour"`
	Usage        Usage   `json:"usage"`
	// HeldUpLaunch says why the claim has no instance yet.
	HeldUpLaunch string `json:"heldUpLaunch,omitempty"`

	State   NodeState           `json:"state"`
	Reason  v1.DisruptionReason `json:"reason,omitempty"`
	Message string              `json:"message,omitempty"`
	Blocker *v1.Blocker         `json:"blocker,omitempty"`
	// LaterBlockers would keep the node even without Blocker.
	LaterBlockers []v1.Blocker `json:"laterBlockers,omitempty"`
	Until         time.Time    `json:"until,omitzero"`

	Departure *v1.Departure   `json:"departure,omitempty"`
	Drift     []v1.Difference `json:"drift,omitempty"`
	ExpiresAt time.Time       `json:"expiresAt,omitzero"`
	EndsAt    time.Time       `json:"endsAt,omitzero"`
	LeftAt    time.Time       `json:"leftAt,omitzero"`
}

var instanceID = regexp.MustCompile(`^(aws://.*/)?i-[0-9a-f]+$`)

func looksLikeInstance(name string) bool { return instanceID.MatchString(name) }

// nodeNamed finds a node by its name, its claim's, its instance's ID or its provider ID.
func (v *View) nodeNamed(name string) *cluster.Node {
	if n := v.Snapshot.Node(name); n != nil {
		return n
	}
	id := cmp.Or(v1.InstanceID(name), name)
	for _, n := range v.Snapshot.Nodes {
		ofClaim := n.Claim != nil && n.Claim.Status.Instance != nil && n.Claim.Status.Instance.ID == id
		ofNode := n.Node != nil && v1.InstanceID(n.Node.Spec.ProviderID) == id
		if ofClaim || ofNode {
			return n
		}
	}
	return nil
}

// departureOf is nodeNamed for a node that is gone. A name may have been used again, so it returns the latest.
func (v *View) departureOf(name string) *state.Departure {
	for _, d := range slices.Backward(v.Controller.Departures) {
		if slices.Contains([]string{d.Node, d.Claim, d.InstanceID}, cmp.Or(v1.InstanceID(name), name)) {
			return &d
		}
	}
	return nil
}

// FindNode finds a node that is there, or one that has lately left.
func (v *View) FindNode(name string) (Target, error) {
	if prefix, rest, _ := strings.Cut(name, "/"); rest != "" && kindNamed(prefix) == kindNode {
		name = rest
	}
	n, left := v.nodeNamed(name), v.departureOf(name)
	switch {
	case n == nil && left != nil:
		return Target{Explain: func() (Report, error) { return goneNode(left), nil }}, nil
	case n == nil:
		return Target{}, fmt.Errorf("there is no node, claim or instance %q, nor was it among the last %d to leave; "+
			"'kubectl get nodeclaims.tenon.sh -o wide' lists Tenon's", name, state.MaxDepartures)
	case n.Claim == nil && cluster.ForeignDepartureOf(n.Node).Departure != nil:
		// tenon migrate is draining it.
		return Target{Explain: func() (Report, error) { return v.Node(v.Snapshot.WithForeignDepartures().Node(n.Name())) }}, nil
	case n.AwaitsAdoption():
		return Target{}, fmt.Errorf("node %s has lost its NodeClaim, and stays until the controller has given it another", n.Name())
	case n.Claim == nil:
		return Target{}, fmt.Errorf("node %s is not Tenon's, so Tenon never removes it", n.Name())
	}
	// Reading the market gives the view a new snapshot, so the node is looked up again.
	return Target{NeedsMarket: !n.Leaving(), Explain: func() (Report, error) { return v.Node(v.Snapshot.Node(n.Claim.Name)) }}, nil
}

func goneNode(d *state.Departure) *Node {
	return &Node{
		Node: d.Node, Claim: d.Claim, Pool: d.Pool, InstanceID: d.InstanceID, InstanceType: d.InstanceType, CapacityType: d.CapacityType, Zone: d.Zone,
		State: NodeGone, Reason: d.Reason, Message: d.Message, LeftAt: d.At,
	}
}

// Node explains a node of the snapshot that has a claim.
func (v *View) Node(n *cluster.Node) (*Node, error) {
	r := &Node{Node: n.Name(), Claim: n.Claim.Name, Pool: n.Pool(), PricePerHour: n.Price(), Drift: n.Claim.Status.Drift}
	r.Usage.Add(n)
	if instance := n.Claim.Status.Instance; instance != nil {
		r.InstanceID = instance.ID
		r.InstanceType = instance.Type
		r.CapacityType = instance.CapacityType
		r.Zone = instance.Zone
	}
	if heldUp := cluster.HeldUpLaunch(n.Claim); heldUp != nil {
		r.HeldUpLaunch = heldUp.Message
	}
	if pool := v.Snapshot.Pool(n.Pool()); pool != nil {
		life := disruption.LifetimeOf(pool, n)
		r.ExpiresAt = life.Expires.UTC()
		r.EndsAt = life.Ends.UTC()
	}
	switch d := n.Departure(); {
	case d != nil:
		r.setState(NodeLeaving, d.Reason, d.Message)
		r.Departure = d
		r.Blocker = disruption.NewInspector(v.Snapshot, v.Now).DrainBlocker(n)
	case n.Leaving():
		r.setState(NodeLeaving, v1.ReasonDeleted, "")
	case v.marketErr != nil:
		return nil, fmt.Errorf("%w; 'tenon status' shows what blocks nodes without AWS", v.marketErr)
	default:
		v.judge(r, n)
	}
	return r, nil
}

func (r *Node) setState(state NodeState, reason v1.DisruptionReason, message string) {
	r.State = state
	r.Reason = reason
	r.Message = message
}

// WriteText implements Report.
func (r *Node) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	row := func(name, template string, args ...any) {
		fmt.Fprintf(table, "%s:\t%s\n", name, format.OneLine(fmt.Sprintf(template, args...)))
	}
	row("Node", "%s (claim %s, pool %s)", r.Node, r.Claim, r.Pool)
	instance := fmt.Sprintf("%s, %s %s in %s", r.InstanceID, r.CapacityType, r.InstanceType, r.Zone)
	switch {
	case r.InstanceID != "" && r.InstanceType == "":
		row("Instance", "%s, which is Karpenter's", r.InstanceID)
	case r.State == NodeGone:
		row("Instance", "%s", instance)
	case r.InstanceID != "":
		row("Instance", "%s, $%.4f an hour", instance, r.PricePerHour)
	default:
		row("Instance", "%s", strings.TrimSuffix("none yet: "+r.HeldUpLaunch, ": "))
	}
	if r.State != NodeGone {
		row("Requested", "%s of CPU and %s of memory, by %s", r.Usage.CPUShare(), r.Usage.MemoryShare(), format.Count(r.Usage.Pods, "pod"))
	}
	row("Verdict", "%s", r.verdict())
	if d := r.Departure; d != nil {
		row("Phase", "%s", strings.TrimSuffix(fmt.Sprintf("%s; %s", cmp.Or(d.Phase, v1.PhaseDraining), d.Waiting), "; "))
	}
	if r.Blocker != nil {
		row("Kept by", "%s: %s", r.Blocker.Reason, r.Blocker.Message)
	}
	for _, b := range r.LaterBlockers {
		row("Also kept by", "%s: %s", b.Reason, b.Message)
	}
	for _, d := range r.Drift {
		row("Drift", "%s", d)
	}
	for _, moment := range []struct {
		name string
		at   time.Time
	}{{"Until", r.Until}, {"Expires", r.ExpiresAt}, {"Lifetime ends", r.EndsAt}, {"Left", r.LeftAt}} {
		if !moment.at.IsZero() {
			row(moment.name, "%s", moment.at.Format(time.RFC3339))
		}
	}
	return table.Flush()
}

func (r *Node) verdict() string {
	switch r.State {
	case NodeStays:
		return strings.TrimSuffix("stays; "+r.Message, "; ")
	case NodeBlocked:
		return fmt.Sprintf("should go as %s: %s", r.Reason, r.Message)
	case NodeDue:
		return fmt.Sprintf("goes next, as %s: %s", r.Reason, r.Message)
	case NodeGone:
		return strings.TrimSuffix(fmt.Sprintf("has left as %s: %s", r.Reason, r.Message), ": ")
	}
	return strings.TrimSuffix(fmt.Sprintf("is leaving as %s: %s", r.Reason, r.Message), ": ")
}
