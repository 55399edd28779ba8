package explain

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// Report is an explanation. It is also its own JSON.
type Report interface {
	WriteText(io.Writer) error
}

// Target is what a user has asked about.
type Target struct {
	// NeedsMarket is true if Explain needs View.ReadMarket first.
	NeedsMarket bool
	// Explain makes the decision.
	Explain func() (Report, error)
}

// errNotFound lets a search go on to the next kind.
var errNotFound = errors.New("not found")

const (
	kindNode    = "Node"
	kindCronJob = "CronJob"
)

// kindNamed returns the kind that kubectl means by a word such as deploy or deployments.apps. Any other word stays as it is.
func kindNamed(word string) string {
	name, _, _ := strings.Cut(strings.ToLower(word), ".")
	for kind, shortNames := range map[string][]string{
		cluster.KindPod: {"po"}, cluster.KindDeployment: {"deploy"}, cluster.KindStatefulSet: {"sts"}, cluster.KindDaemonSet: {"ds"},
		cluster.KindReplicaSet: {"rs"}, cluster.KindJob: nil, kindCronJob: {"cj"},
		kindNode: {"no", "nodeclaim", "nodeclaims", "claim", "tclaim", "instance"},
	} {
		if strings.EqualFold(kind, strings.TrimSuffix(name, "s")) || slices.Contains(shortNames, name) {
			return kind
		}
	}
	return name
}

// FindAny finds a node, a claim, an instance, a pod or a workload, in that order.
func (v *View) FindAny(namespace, name string) (Target, error) {
	prefix, rest, _ := strings.Cut(name, "/")
	if rest != "" && kindNamed(prefix) == kindNode {
		return v.FindNode(rest)
	}
	if v.nodeNamed(name) != nil || v.departureOf(name) != nil || looksLikeInstance(name) {
		return v.FindNode(name)
	}
	target, err := v.findPods(namespace, name)
	switch {
	case !errors.Is(err, errNotFound):
		return target, err
	case v.Snapshot.Pool(name) != nil:
		return Target{}, fmt.Errorf("%[1]s is a pool; 'tenon status' and 'tenon rollout status %[1]s' say what it waits for", name)
	}
	return Target{}, fmt.Errorf("there is no pod, workload, node, claim or instance %q; check its name and namespace", qualified(namespace, name))
}

// FindPods finds a pod or a workload.
func (v *View) FindPods(namespace, name string) (Target, error) {
	target, err := v.findPods(namespace, name)
	if errors.Is(err, errNotFound) {
		err = fmt.Errorf("there is no pod %s, and no workload has that name; check its name and namespace", qualified(namespace, name))
	}
	return target, err
}

// FindPending stands for every pending pod.
func (v *View) FindPending(namespace string) (Target, error) {
	if _, known := v.Snapshot.Namespaces[namespace]; namespace != "" && !known {
		return Target{}, fmt.Errorf("there is no namespace %q", namespace)
	}
	return Target{NeedsMarket: len(v.Snapshot.Pending) > 0, Explain: func() (Report, error) { return v.Pending(namespace), nil }}, nil
}

func qualified(namespace, name string) string { return strings.TrimPrefix(namespace+"/"+name, "/") }

// findPods takes NAME, NAMESPACE/NAME, KIND/NAME or NAMESPACE/KIND/NAME.
func (v *View) findPods(namespace, path string) (Target, error) {
	var readings []v1.Workload
	switch parts := strings.Split(path, "/"); len(parts) {
	case 1:
		readings = []v1.Workload{{Kind: cluster.KindPod, Namespace: namespace, Name: path}, {Namespace: namespace, Name: path}}
	case 2:
		readings = []v1.Workload{
			{Kind: cluster.KindPod, Namespace: parts[0], Name: parts[1]},
			{Kind: kindNamed(parts[0]), Namespace: namespace, Name: parts[1]},
			{Namespace: parts[0], Name: parts[1]},
		}
	case 3:
		readings = []v1.Workload{{Kind: kindNamed(parts[1]), Namespace: parts[0], Name: parts[2]}}
	}
	for _, wanted := range readings {
		found := v.matching(wanted)
		var names []string
		for w := range found {
			names = append(names, pathOf(w))
		}
		if len(names) > 1 {
			slices.Sort(names)
			return Target{}, fmt.Errorf("several have that name; name one of %s", strings.Join(names, ", "))
		}
		for w, pods := range found {
			return v.targetOf(w, pods), nil
		}
	}
	return Target{}, errNotFound
}

func pathOf(w v1.Workload) string {
	if w.Kind == cluster.KindPod {
		return w.Namespace + "/" + w.Name
	}
	return w.Namespace + "/" + strings.ToLower(w.Kind) + "/" + w.Name
}

func (v *View) targetOf(w v1.Workload, pods []*cluster.Pod) Target {
	return Target{NeedsMarket: slices.ContainsFunc(pods, v.NeedsPlan), Explain: func() (Report, error) {
		if w.Kind == cluster.KindPod {
			return v.Pod(pods[0]), nil
		}
		return v.workload(w, pods), nil
	}}
}

// matching returns the pods of each owner that is wanted. An empty kind or namespace stands for any.
func (v *View) matching(wanted v1.Workload) map[v1.Workload][]*cluster.Pod {
	isWanted := func(w v1.Workload) bool {
		ofKind := wanted.Kind == "" || strings.EqualFold(wanted.Kind, w.Kind)
		inNamespace := wanted.Namespace == "" || wanted.Namespace == w.Namespace
		return w.Name == wanted.Name && ofKind && inNamespace
	}
	found := map[v1.Workload][]*cluster.Pod{}
	for _, w := range sliceutil.Filter(v.declaredWorkloads(), isWanted) {
		found[w] = nil
	}
	for _, p := range slices.Concat(podsOf(v.Snapshot), v.leftOut) {
		owners := ownersOf(p)
		if i := slices.IndexFunc(owners, isWanted); i >= 0 {
			found[owners[i]] = append(found[owners[i]], p)
		}
	}
	return found
}

// ownersOf returns all the names that stand for the pod, starting with its own.
func ownersOf(p *cluster.Pod) []v1.Workload {
	named := func(kind, name string) v1.Workload {
		return v1.Workload{Kind: kind, Namespace: p.Namespace, Name: name}
	}
	owners := []v1.Workload{named(cluster.KindPod, p.Name), p.Workload()}
	owner := metav1.GetControllerOfNoCopy(p.Pod)
	if owner == nil {
		return owners
	}
	owners = append(owners, named(owner.Kind, owner.Name))
	// A CronJob names its Jobs after itself and the minute of their run.
	cronJob, numbered := strings.CutSuffix(strings.TrimRight(owner.Name, "0123456789"), "-")
	if owner.Kind == cluster.KindJob && numbered {
		owners = append(owners, named(kindCronJob, cronJob))
	}
	return owners
}

// declaredWorkloads returns those that the snapshot knows of even while they have no pod.
func (v *View) declaredWorkloads() []v1.Workload {
	var all []v1.Workload
	add := func(kind string, name types.NamespacedName) {
		all = append(all, v1.Workload{Kind: kind, Namespace: name.Namespace, Name: name.Name})
	}
	for name := range v.Snapshot.Deployments {
		add(cluster.KindDeployment, name)
	}
	for name := range v.Snapshot.StatefulSets {
		add(cluster.KindStatefulSet, name)
	}
	for _, ds := range v.Snapshot.DaemonSets {
		add(cluster.KindDaemonSet, types.NamespacedName{Namespace: ds.Namespace, Name: ds.Name})
	}
	return all
}

// replicasOf returns how many pods the workload asks for, or 0 if that is not known.
func (v *View) replicasOf(w v1.Workload) int {
	name := types.NamespacedName{Namespace: w.Namespace, Name: w.Name}
	if d := v.Snapshot.Deployments[name]; d != nil && w.Kind == cluster.KindDeployment {
		return drain.Replicas(d.Spec.Replicas)
	}
	if set := v.Snapshot.StatefulSets[name]; set != nil && w.Kind == cluster.KindStatefulSet {
		return drain.Replicas(set.Spec.Replicas)
	}
	return 0
}
