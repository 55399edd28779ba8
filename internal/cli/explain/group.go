package explain

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// namesShown keeps the heading of a group to one line. JSON has all the names.
const namesShown = 3

// Group is the pods that have the same state for the same causes.
type Group struct {
	State  PodState `json:"state"`
	Causes []string `json:"causes"`
	Count  int      `json:"count"`
	// Pods are named as namespace/name.
	Pods []string `json:"pods"`
}

// groupPods returns the groups that need a person first, and among those the largest.
func groupPods(pods []*Pod) []Group {
	groups := []Group{}
	indexOf := map[string]int{}
	for _, p := range pods {
		key := string(p.State) + strings.Join(p.Causes, "\n")
		if _, known := indexOf[key]; !known {
			indexOf[key] = len(groups)
			groups = append(groups, Group{State: p.State, Causes: p.Causes})
		}
		g := &groups[indexOf[key]]
		g.Count++
		g.Pods = append(g.Pods, p.Pod)
	}
	order := []PodState{PodUnschedulable, PodNodeMissing, PodUnknown, PodNeedsNode, PodWaiting, PodQueued, PodFits, PodScheduled, PodTerminating, PodFinished}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.State), slices.Index(order, b.State)), cmp.Compare(b.Count, a.Count))
	})
	return groups
}

// Lines returns a heading, and below it one indented line for each cause.
func (g Group) Lines() []string {
	lines := []string{fmt.Sprintf("%s %s: %s", format.Count(g.Count, "pod"), g.State, format.List(g.Pods, namesShown))}
	for _, cause := range g.Causes {
		lines = append(lines, "  "+format.OneLine(cause))
	}
	return lines
}

// Groups explains several pods: the pending ones, or those of a workload.
type Groups struct {
	// Workload is empty for the pending pods.
	Workload string  `json:"workload,omitempty"`
	Message  string  `json:"message"`
	Groups   []Group `json:"groups"`
}

// WriteText implements Report.
func (g *Groups) WriteText(w io.Writer) error {
	fmt.Fprintln(w, g.Message)
	for _, group := range g.Groups {
		fmt.Fprintf(w, "\n%s\n", strings.Join(group.Lines(), "\n"))
	}
	return nil
}

// Pending explains every pod without a node, in one namespace or for "" in all.
func (v *View) Pending(namespace string) *Groups {
	// kubectl also shows a pod as Pending if it is bound to a node that does not exist.
	misbound := sliceutil.Filter(v.leftOut, func(p *cluster.Pod) bool { return p.Status.Phase == corev1.PodPending && !p.Terminating() })
	pods := sliceutil.Filter(slices.Concat(v.Snapshot.Pending, misbound), func(p *cluster.Pod) bool { return inNamespace(p, namespace) })
	report := &Groups{Groups: groupPods(v.Pods(pods)), Message: "No pod is pending"}
	if len(pods) > 0 {
		report.Message = format.Count(len(pods), "pending pod")
	}
	if namespace != "" {
		report.Message += " in namespace " + namespace
	}
	report.Message += "."
	return report
}

func (v *View) workload(w v1.Workload, pods []*cluster.Pod) *Groups {
	report := &Groups{Workload: w.String(), Groups: groupPods(v.Pods(pods))}
	pending := sliceutil.Filter(pods, needsNode)
	report.Message = fmt.Sprintf("%s has %s, of which %d pending.", w, format.Count(len(pods), "pod"), len(pending))
	unfinished := len(pods) - len(sliceutil.Filter(pods, hasFinished))
	if wanted := v.replicasOf(w); wanted > unfinished {
		report.Message += fmt.Sprintf(" It wants %d. Tenon launches nodes only for pods that exist; 'kubectl -n %s get events' may say why the rest do not.", wanted, w.Namespace)
	}
	return report
}

func inNamespace(p *cluster.Pod, namespace string) bool {
	return namespace == "" || p.Namespace == namespace
}
