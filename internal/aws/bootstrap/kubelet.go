package bootstrap

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// selfLabels returns the labels that a kubelet may give itself. It refuses to start with any other.
func (n Node) selfLabels() map[string]string {
	labels := maps.Clone(n.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !kubeletMaySet(key) })
	return labels
}

func kubeletMaySet(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	under := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	if !qualified || !under("kubernetes.io") && !under("k8s.io") {
		return true
	}
	// The few other keys that it accepts, such as zone and architecture, are its own to find out.
	return under("node.kubernetes.io") || under("kubelet.kubernetes.io")
}

// kubeletFlags returns the node's settings as the command line of a kubelet, for families without a configuration file.
func (n Node) kubeletFlags() string {
	var flags []string
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	taints := make([]string, len(n.Taints))
	for i, t := range n.Taints {
		taints[i] = fmt.Sprintf("%s=%s:%s", t.Key, t.Value, t.Effect)
	}
	k := n.Kubelet
	add("node-labels", pairs(n.selfLabels(), "="))
	add("register-with-taints", strings.Join(taints, ","))
	add("max-pods", strconv.FormatInt(n.MaxPods, 10))
	if len(k.ClusterDNS) > 1 {
		add("cluster-dns", strings.Join(k.ClusterDNS, ","))
	}
	add("kube-reserved", pairs(amounts(k.KubeReserved), "="))
	add("system-reserved", pairs(amounts(k.SystemReserved), "="))
	add("eviction-hard", pairs(k.EvictionHard, "<"))
	add("eviction-soft", pairs(k.EvictionSoft, "<"))
	add("eviction-soft-grace-period", pairs(k.EvictionSoftGracePeriod, "="))
	add("eviction-max-pod-grace-period", optional(k.EvictionMaxPodGracePeriod))
	add("image-gc-high-threshold", optional(k.ImageGCHighThresholdPercent))
	add("image-gc-low-threshold", optional(k.ImageGCLowThresholdPercent))
	add("cpu-cfs-quota", optional(k.CPUCFSQuota))
	add("feature-gates", pairs(k.FeatureGates, "="))
	return strings.Join(flags, " ")
}

func pairs[V ~string | ~bool](m map[string]V, link string) string {
	list := make([]string, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, fmt.Sprintf("%s%s%v", key, link, m[key]))
	}
	return strings.Join(list, ",")
}

func optional[T int32 | bool](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

// amounts spells out reserved resources. A count of processes keeps its digits, since not every image reads 1k.
func amounts(list corev1.ResourceList) map[string]string {
	text := make(map[string]string, len(list))
	for name, amount := range list {
		text[string(name)] = amount.String()
		if name == "pid" {
			text[string(name)] = strconv.FormatInt(amount.Value(), 10)
		}
	}
	return text
}
