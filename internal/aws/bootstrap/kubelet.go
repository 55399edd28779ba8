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
	restricted := under("kubernetes.io") || under("k8s.io")
	if !qualified || !restricted {
		return true
	}
	// The kubelet accepts a few more, such as zone and architecture, but it finds those out by itself.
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
	add("node-labels", joinPairs(n.selfLabels(), "="))
	add("register-with-taints", strings.Join(taints, ","))
	add("max-pods", strconv.FormatInt(n.MaxPods, 10))
	if len(k.ClusterDNS) > 1 {
		add("cluster-dns", strings.Join(k.ClusterDNS, ","))
	}
	add("kube-reserved", joinPairs(formatResources(k.KubeReserved), "="))
	add("system-reserved", joinPairs(formatResources(k.SystemReserved), "="))
	add("eviction-hard", joinPairs(k.EvictionHard, "<"))
	add("eviction-soft", joinPairs(k.EvictionSoft, "<"))
	add("eviction-soft-grace-period", joinPairs(k.EvictionSoftGracePeriod, "="))
	add("eviction-max-pod-grace-period", formatOptional(k.EvictionMaxPodGracePeriod))
	add("image-gc-high-threshold", formatOptional(k.ImageGCHighThresholdPercent))
	add("image-gc-low-threshold", formatOptional(k.ImageGCLowThresholdPercent))
	add("cpu-cfs-quota", formatOptional(k.CPUCFSQuota))
	add("feature-gates", joinPairs(k.FeatureGates, "="))
	return strings.Join(flags, " ")
}

func joinPairs[V ~string | ~bool](m map[string]V, separator string) string {
	list := make([]string, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, fmt.Sprintf("%s%s%v", key, separator, m[key]))
	}
	return strings.Join(list, ",")
}

func formatOptional[T int32 | bool](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

// formatResources returns reserved resources as text. The pid count is written in digits, since not every image reads
// 1k.
func formatResources(list corev1.ResourceList) map[string]string {
	text := make(map[string]string, len(list))
	for name, amount := range list {
		text[string(name)] = amount.String()
		if name == "pid" {
			text[string(name)] = strconv.FormatInt(amount.Value(), 10)
		}
	}
	return text
}
