package kubelet

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/userdata"
)

// machine is how the kubelet of a running instance behaves. It is decided once, at boot.
type machine struct {
	joinError error
	// node is the Node as the kubelet registers it, without conditions and devices.
	node    *corev1.Node
	devices corev1.ResourceList

	bootTime, deviceDelay time.Duration
	joinsAt               time.Time
	requireCNI            bool
	fault                 awssim.ImageFault
}

func newMachine(instance *awssim.Instance, cluster Cluster, behavior Behavior) *machine {
	m := &machine{
		bootTime: durationOr(instance.Tags[TagBootTime], behavior.BootTime) +
			time.Duration(hashFraction(instance.ID)*float64(behavior.BootJitter)),
		deviceDelay: behavior.DeviceDelay,
		requireCNI:  behavior.RequireCNI || instance.Tags[TagRequireCNI] == "true",
		fault:       instance.Image.Fault,
	}
	m.joinsAt = time.Now().Add(m.bootTime)
	m.joinError = m.configure(instance, cluster)
	return m
}

// NodeOf returns the Node that an instance registers, with its devices and without conditions, or why it never joins.
func NodeOf(instance *awssim.Instance, cluster Cluster) (*corev1.Node, error) {
	m := &machine{}
	if err := m.configure(instance, cluster); err != nil {
		return nil, err
	}
	maps.Copy(m.node.Status.Capacity, m.devices)
	maps.Copy(m.node.Status.Allocatable, m.devices)
	return m.node, nil
}

func (m *machine) configure(instance *awssim.Instance, cluster Cluster) error {
	boot, err := userdata.Parse(string(instance.Image.Family), instance.UserData)
	if err == nil {
		err = cluster.checkUserData(boot)
	}
	switch {
	case err != nil:
		return fmt.Errorf("user data for %s: %w", instance.Image.Family, err)
	case instance.Image.Fault.NeverJoins:
		return fmt.Errorf("image %s has the fault never-joins", instance.Image.ID)
	case !instance.MayJoin:
		return fmt.Errorf("role %q has no access entry in the cluster", instance.Role)
	}
	m.node = newNode(instance, boot)
	m.node.Status.Capacity, m.node.Status.Allocatable, err = resources(instance, boot)
	if err != nil {
		return err
	}
	m.devices, err = devices(instance)
	return err
}

// checkUserData compares user data with the cluster. Empty fields pass, because a real node looks them up in EKS.
func (c Cluster) checkUserData(boot *userdata.Boot) error {
	switch {
	case boot.ClusterName != c.Name:
		return fmt.Errorf("the cluster's name is %q, not %q", c.Name, boot.ClusterName)
	case boot.Endpoint != "" && strings.TrimSuffix(boot.Endpoint, "/") != c.Endpoint:
		return fmt.Errorf("the cluster's endpoint is %q, not %q", c.Endpoint, boot.Endpoint)
	case len(boot.CA) > 0 && !bytes.Equal(bytes.TrimSpace(boot.CA), bytes.TrimSpace(c.CA)):
		return errors.New("the certificate authority is not the cluster's")
	case boot.ServiceCIDR != "" && boot.ServiceCIDR != c.ServiceCIDR:
		return fmt.Errorf("the cluster's service range is %q, not %q", c.ServiceCIDR, boot.ServiceCIDR)
	}
	return nil
}

func newNode(instance *awssim.Instance, boot *userdata.Boot) *corev1.Node {
	name := instance.PrivateDNSName
	if boot.NameByInstanceID {
		name = instance.ID
	}
	labels := nodeLabels(instance, name, boot.Labels)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + instance.Zone + "/" + instance.ID, Taints: boot.Taints},
		Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: instance.PrivateIP},
				{Type: corev1.NodeInternalDNS, Address: instance.PrivateDNSName},
			},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion:  "v" + instance.Image.Kubernetes + ".0-eks-sandbox",
				OSImage:         string(instance.Image.Family) + " " + instance.Image.Release,
				OperatingSystem: labels[corev1.LabelOSStable],
				Architecture:    instance.Shape.Arch,
			},
			DeclaredFeatures: declaredFeatures(instance.Image.Kubernetes, boot.FeatureGates),
		},
	}
	if state := instance.Tags[TagNodeState]; state != "" {
		node.Annotations = map[string]string{AnnotationNodeState: state}
	}
	return node
}

// nodeLabels layers the kubelet's own labels, those in user data, and the cloud provider's.
func nodeLabels(instance *awssim.Instance, name string, given map[string]string) map[string]string {
	labels := map[string]string{corev1.LabelHostname: name}
	os := "linux"
	if instance.Image.Family == awssim.Windows {
		os = "windows"
		builds := map[string]string{"2019": "10.0.17763", "2022": "10.0.20348", "2025": "10.0.26100"}
		labels[corev1.LabelWindowsBuild] = builds[instance.Image.Variant]
	}
	maps.Copy(labels, given)
	maps.Copy(labels, map[string]string{
		corev1.LabelOSStable:                os,
		"beta.kubernetes.io/os":             os,
		corev1.LabelArchStable:              instance.Shape.Arch,
		"beta.kubernetes.io/arch":           instance.Shape.Arch,
		corev1.LabelInstanceTypeStable:      instance.Type,
		corev1.LabelInstanceType:            instance.Type,
		corev1.LabelTopologyZone:            instance.Zone,
		corev1.LabelFailureDomainBetaZone:   instance.Zone,
		corev1.LabelTopologyRegion:          awssim.Region,
		corev1.LabelFailureDomainBetaRegion: awssim.Region,
		"topology.k8s.aws/zone-id":          instance.ZoneID,
	})
	return labels
}

// hashFraction hashes a text to a number in [0, 1), for variation that is the same in every run.
func hashFraction(text string) float64 {
	const steps = 1009
	h := fnv.New32a()
	_, _ = h.Write([]byte(text))
	return float64(h.Sum32()%steps) / steps
}
