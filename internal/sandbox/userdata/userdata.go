// Package userdata reads user data as each family of node image does at boot.
// It shares no code with the product's writers, so that it can catch their mistakes.
// Start with Parse. Each family has a file of its own.
package userdata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Boot is what user data tells a node.
type Boot struct {
	ClusterName, Endpoint string
	// CA is the cluster's certificate authority, decoded.
	CA []byte
	// ServiceCIDR is empty where the user data does not give it.
	ServiceCIDR string
	// NameByInstanceID names the Node after its instance, not its private DNS name.
	NameByInstanceID bool
	// RAID0 puts pod storage on the instance store.
	RAID0 bool
	// ReserveForMaxPods bases the default memory reservation on MaxPods, not on the network interfaces.
	ReserveForMaxPods bool

	Kubelet
}

// Kubelet holds the kubelet's settings, named as in its configuration file.
type Kubelet struct {
	Labels         map[string]string `json:"-"`
	Taints         []corev1.Taint    `json:"registerWithTaints"`
	MaxPods        int64             `json:"maxPods"`
	PodsPerCore    int64             `json:"podsPerCore"`
	KubeReserved   map[string]string `json:"kubeReserved"`
	SystemReserved map[string]string `json:"systemReserved"`
	EvictionHard   map[string]string `json:"evictionHard"`
	FeatureGates   map[string]bool   `json:"featureGates"`
}

// Parse reads user data for an image of the given family: AL2023, AL2,
// Bottlerocket or Windows. An error says why such a node would never join.
func Parse(family string, data []byte) (*Boot, error) {
	var parse func([]byte) (*Boot, error)
	acceptsGzip := true
	switch strings.ToLower(family) {
	case "al2023":
		parse = parseNodeadm
	case "bottlerocket":
		parse = parseBottlerocket
	case "al2":
		parse = parseAL2
	case "windows":
		parse = parseWindows
		acceptsGzip = false
	default:
		return nil, fmt.Errorf("an image of family %q has no kubelet", family)
	}
	if acceptsGzip {
		var err error
		if data, err = gunzip(data); err != nil {
			return nil, err
		}
	}
	boot, err := parse(data)
	if err != nil {
		return nil, err
	}
	return boot, boot.validate()
}

// gunzip returns data that is not compressed unchanged.
func gunzip(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(reader)
	}
	if err != nil {
		return nil, fmt.Errorf("decompress: %w", err)
	}
	return data, nil
}

func (b *Boot) setCA(encoded string) (err error) {
	if b.CA, err = base64.StdEncoding.DecodeString(encoded); err != nil {
		return fmt.Errorf("the cluster's certificate authority is not base64: %w", err)
	}
	return nil
}

func (b *Boot) validate() error {
	if b.ClusterName == "" {
		return errors.New("no cluster name is given")
	}
	for _, key := range slices.Sorted(maps.Keys(b.Labels)) {
		if err := validatePair("label", key, b.Labels[key]); err != nil {
			return err
		}
		if !mayLabelItself(key) {
			return fmt.Errorf("the kubelet refuses to start with label %q, which it may not give itself", key)
		}
	}
	seen := map[corev1.Taint]bool{}
	for _, taint := range b.Taints {
		if err := validatePair("taint", taint.Key, taint.Value); err != nil {
			return err
		}
		effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
		if !slices.Contains(effects, taint.Effect) {
			return fmt.Errorf("taint %q has the unknown effect %q", taint.Key, taint.Effect)
		}
		id := corev1.Taint{Key: taint.Key, Effect: taint.Effect}
		if seen[id] {
			return fmt.Errorf("taint %s is given twice", id.ToString())
		}
		seen[id] = true
	}
	return nil
}

func validatePair(kind, key, value string) error {
	if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
		return fmt.Errorf("%s %q is invalid: %s", kind, key, problems[0])
	}
	return nil
}

func mayLabelItself(key string) bool {
	switch key {
	case corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable,
		"beta.kubernetes.io/os", "beta.kubernetes.io/arch", corev1.LabelInstanceType,
		corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
		corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion:
		return true
	}
	domain, _, hasDomain := strings.Cut(key, "/")
	under := func(parent string) bool { return hasDomain && strings.HasSuffix("."+domain, "."+parent) }
	restricted := under("kubernetes.io") || under("k8s.io")
	return !restricted || under("node.kubernetes.io") || under("kubelet.kubernetes.io")
}
