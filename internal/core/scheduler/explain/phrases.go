package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
	"github.com/tenon-sh/tenon/internal/core/scheduler/volume"
)

// Lists are cut short, so that a sentence stays readable.
const (
	domainsShown    = 6
	neighboursShown = 3
)

// Shortage completes a sentence about a node on which the neighbours leave no place for a pod, as in "has 1 left beside default/db, and the pod needs 2 CPUs".
func Shortage(s *filter.Shortage, neighbours []*cluster.Pod) string {
	switch {
	case s.PortHeldBy != nil:
		return "has given its host port to pod " + s.PortHeldBy.Key()
	case s.RepelledBy != nil:
		return "runs pod " + s.RepelledBy.Key() + ", from which anti-affinity keeps it apart"
	}
	return fmt.Sprintf("has %s left%s, and the pod needs %s", roughly(s.Need.Name, s.Left), besideLargest(neighbours, s.Need.Name), describeAmount(s.Need))
}

// BriefShortage is Shortage without amounts, as in "has too little cpu left". It does not cover anti-affinity.
func BriefShortage(s *filter.Shortage) string {
	switch {
	case s.PortHeldBy != nil:
		return "has given a host port to pod " + s.PortHeldBy.Key()
	case s.Need.Name == corev1.ResourcePods:
		return "has no pod slot left"
	}
	return fmt.Sprintf("has too little %s left", s.Need.Name)
}

// besideLargest names the pods that take most of a resource.
func besideLargest(pods []*cluster.Pod, name corev1.ResourceName) string {
	pods = slices.DeleteFunc(slices.Clone(pods), func(p *cluster.Pod) bool { return p.Requests.Get(name) == 0 })
	if len(pods) == 0 {
		return ""
	}
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(b.Requests.Get(name), a.Requests.Get(name)) })
	var keys []string
	for _, p := range pods[:min(len(pods), neighboursShown)] {
		keys = append(keys, p.Key())
	}
	return " beside " + strings.Join(keys, ", ")
}

// describeRequests lists all requests but the pod slot, which every pod takes.
func describeRequests(requests cluster.Resources) string {
	var parts []string
	for _, a := range requests.Amounts() {
		if a.Name != corev1.ResourcePods {
			parts = append(parts, describeAmount(a))
		}
	}
	return strings.Join(parts, " and ")
}

func describeAmount(a cluster.Amount) string {
	amount := cluster.Quantity(a.Name, a.Value).String()
	driver, isAttachment := strings.CutPrefix(string(a.Name), volume.AttachPrefix)
	switch {
	case isAttachment:
		return amount + " volumes of " + driver
	case a.Name == corev1.ResourceCPU && amount == "1":
		return "1 CPU"
	case a.Name == corev1.ResourceCPU:
		return amount + " CPUs"
	}
	return amount + " of " + string(a.Name)
}

// roughly writes an amount, rounding bytes down to whole MiB.
func roughly(name corev1.ResourceName, value int64) string {
	const mebibyte = 1 << 20
	if name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
		value &^= mebibyte - 1
	}
	return cluster.Quantity(name, value).String()
}

func describeDomains(c *topology.Constraint) string {
	var parts []string
	for name, pods := range c.PodsByDomain() {
		parts = append(parts, fmt.Sprintf("%s has %d", name, pods))
	}
	slices.Sort(parts)
	if len(parts) > domainsShown {
		parts = append(parts[:domainsShown], fmt.Sprintf("%d more", len(parts)-domainsShown))
	}
	if int32(len(parts)) < c.MinDomains {
		parts = append(parts, fmt.Sprintf("minDomains is %d", c.MinDomains))
	}
	return strings.Join(parts, ", ")
}
