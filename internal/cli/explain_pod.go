package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// The values of podReport.State.
const (
	podScheduled     = "Scheduled"
	podFits          = "Fits"
	podWaiting       = "WaitingForNode"
	podLaunching     = "NeedsNode"
	podUnschedulable = "Unschedulable"
)

// podReport is the output of tenon explain pod.
type podReport struct {
	Pod     string `json:"pod"`
	State   string `json:"state"`
	Message string `json:"message"`
	Node    string `json:"node,omitempty"`
	Pool    string `json:"pool,omitempty"`
}

func newExplainPodCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pod NAME",
		Example: "  tenon explain pod web-0 --namespace shop",
		Short:   "Say which node a pod gets, or what keeps it from one and what would fix that",
		Long: "Say why a pod waits, by making the controller's own decision on the live cluster.\n" +
			"NAME may be NAMESPACE/NAME. Without a namespace, all are searched.",
		Args: cobra.ExactArgs(1),
	}
	format := addOutputFlag(cmd)
	namespace := cmd.Flags().StringP("namespace", "n", "", "the pod's namespace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		snapshot, ledger, err := c.decisionInput(cmd.Context())
		if err != nil {
			return err
		}
		pod, err := findPod(snapshot, *namespace, args[0])
		if err != nil {
			return err
		}
		report := explainPod(snapshot, ledger, pod, time.Now())
		if format.isJSON() {
			return writeJSON(cmd.OutOrStdout(), report)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n  %s\n", report.Pod, report.State, report.Message)
		return nil
	}
	return cmd
}

func findPod(snapshot *cluster.Snapshot, namespace, name string) (*cluster.Pod, error) {
	if ns, rest, ok := strings.Cut(name, "/"); ok {
		namespace, name = ns, rest
	}
	var found []*cluster.Pod
	var keys []string
	search := func(pods []*cluster.Pod) {
		for _, p := range pods {
			inNamespace := namespace == "" || p.Namespace == namespace
			if p.Name == name && inNamespace {
				found = append(found, p)
				keys = append(keys, p.Key())
			}
		}
	}
	search(snapshot.Pending)
	for _, n := range snapshot.Nodes {
		search(n.Pods)
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no pod %s is waiting or running; check its name and namespace", strings.TrimPrefix(namespace+"/"+name, "/"))
	case 1:
		return found[0], nil
	}
	slices.Sort(keys)
	return nil, fmt.Errorf("several namespaces have such a pod; name one of %s", strings.Join(keys, ", "))
}

func explainPod(snapshot *cluster.Snapshot, ledger disruption.Ledger, pod *cluster.Pod, now time.Time) podReport {
	report := func(state, node, pool, format string, args ...any) podReport {
		return podReport{Pod: pod.Key(), State: state, Node: node, Pool: pool, Message: fmt.Sprintf(format, args...)}
	}
	if name := pod.Spec.NodeName; name != "" {
		return report(podScheduled, name, snapshot.Node(name).Pool(), "it is on node %s", name)
	}
	if pod.Daemon() {
		return explainDaemon(snapshot, ledger, pod, now)
	}
	plan := scheduler.Explain(snapshot, pod, now)
	if i := slices.IndexFunc(plan.Placed, func(p scheduler.Placement) bool { return p.Pod == pod }); i >= 0 {
		n := plan.Placed[i].Node
		if claim := launchcheck.AwaitedVolume(snapshot, pod); claim != "" {
			return report(podFits, n.Name(), n.Pool(), "it waits for the volume of PersistentVolumeClaim %s to be made; if that lasts, check that its provisioner runs", claim)
		}
		if n.Initialized() {
			return report(podFits, n.Name(), n.Pool(), "node %s has room for it, so no node is launched; if it stays pending, its FailedScheduling event says why", n.Name())
		}
		if heldUp := cluster.HeldUpLaunch(n.Claim); heldUp != nil {
			return report(podWaiting, n.Name(), n.Pool(), "it is planned on NodeClaim %s, which has no instance yet: %s", n.Claim.Name, heldUp.Message)
		}
		return report(podWaiting, n.Name(), n.Pool(), "it is planned on NodeClaim %s, which has been starting for %s", n.Claim.Name, now.Sub(n.Created()).Round(time.Second))
	}
	for _, n := range plan.Nodes {
		if slices.Contains(n.Pods, pod) && !pod.Unschedulable() && pod.Spec.SchedulerName != corev1.DefaultSchedulerName {
			return report(podLaunching, "", n.Spec.NodePool, "it gets a node once its scheduler %s finds it unschedulable; if that lasts, check that the scheduler runs", pod.Spec.SchedulerName)
		}
		if slices.Contains(n.Pods, pod) {
			return report(podLaunching, "", n.Spec.NodePool, "pool %s can launch a node for it, such as %s %s in %s at $%.4f an hour; if none appears, check that a controller runs",
				n.Spec.NodePool, n.CapacityType, n.Type.Shape.Name, n.Zone, n.Price)
		}
	}
	i := slices.IndexFunc(plan.Pending, func(p scheduler.Pending) bool { return p.Pod == pod })
	return report(podUnschedulable, "", "", "%s", plan.Pending[i].Reason)
}

// explainDaemon makes a disruption decision, since a DaemonSet's pod can run on one node only, which may have to be replaced.
func explainDaemon(snapshot *cluster.Snapshot, ledger disruption.Ledger, pod *cluster.Pod, now time.Time) podReport {
	report := podReport{Pod: pod.Key(), State: podUnschedulable, Message: "it is being deleted"}
	for _, d := range disruption.Decide(snapshot, rollout.DisruptionInput(snapshot, ledger, now), now).Daemons {
		if d.Pod != pod {
			continue
		}
		report.Message = d.Message
		if d.Node != nil {
			report.Node, report.Pool = d.Node.Name(), d.Node.Pool()
		}
		if d.State == disruption.DaemonGetsRoom {
			report.State = podLaunching
		}
	}
	return report
}
