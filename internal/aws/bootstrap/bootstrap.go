// Package bootstrap writes the user data that joins an instance to a cluster,
// merged with the user's own. Its errors never quote user data, which may hold secrets.
// Start with Render. Each AMI family has a file of its own.
package bootstrap

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// MaxSize is EC2's limit on user data before it is encoded.
const MaxSize = 16 * 1024

// Node is all that goes into user data. Nothing in it is specific to a claim, so that one launch can serve many
// claims.
type Node struct {
	Family  v1.AMIFamily
	Cluster v1.ClusterAccess
	// Labels that a kubelet may not give itself are left out; the controller adds them.
	Labels map[string]string
	Taints []v1.Taint
	// MaxPods replaces Kubelet's maxPods and podsPerCore.
	MaxPods  int64
	Kubelet  v1.KubeletConfiguration
	RAID0    bool
	UserData string
}

// For returns what a revision puts into user data. It leaves MaxPods unset, which depends on the instance type.
func For(rev *v1.NodePoolRevisionSpec) Node {
	n := Node{
		Family:   rev.Class.Family(),
		Cluster:  rev.Resolved.Cluster,
		Labels:   rev.Template.Metadata.LabelSet(),
		Taints:   []v1.Taint{{Key: v1.TaintUnregistered, Effect: corev1.TaintEffectNoSchedule}},
		RAID0:    rev.Class.InstanceStorePolicy == v1.InstanceStoreRAID0,
		UserData: rev.Class.UserData,
	}
	n.Labels[v1.LabelNodePool] = rev.NodePool
	n.Labels[v1.LabelKarpenterNodePool] = rev.NodePool
	n.Taints = slices.Concat(n.Taints, rev.Template.Spec.Taints, rev.Template.Spec.StartupTaints)
	if rev.Class.Kubelet != nil {
		n.Kubelet = *rev.Class.Kubelet
	}
	return n
}

// Render returns user data that EC2 accepts, not yet in base64. Equal nodes give equal bytes.
func Render(n Node) ([]byte, error) {
	data, err := renderUncompressed(n)
	if err != nil || len(data) <= MaxSize {
		return data, err
	}
	form := "with what joins the node to the cluster"
	switch {
	case n.Family == v1.FamilyCustom:
		form = "as it is"
	case !n.Family.Windows():
		data, err = compress(data)
		if err != nil || len(data) <= MaxSize {
			return data, err
		}
		form += ", even when compressed"
	}
	return nil, fmt.Errorf("spec.userData takes %d bytes %s, and EC2 allows %d; shorten it, or have it download the rest", len(data), form, MaxSize)
}

func renderUncompressed(n Node) ([]byte, error) {
	if n.Family == v1.FamilyCustom {
		return []byte(n.UserData), nil
	}
	if err := n.validate(); err != nil {
		return nil, err
	}
	switch n.Family {
	case v1.FamilyAL2023:
		return renderAL2023(n)
	case v1.FamilyAL2:
		return renderAL2(n)
	case v1.FamilyBottlerocket:
		return renderBottlerocket(n)
	}
	return renderWindows(n)
}

func compress(data []byte) ([]byte, error) {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	err = w.Close()
	return out.Bytes(), err
}

// clusterDNSOffset is where in the service range EKS puts CoreDNS, as in 10.100.0.10.
const clusterDNSOffset = 10

// clusterDNS returns the declared addresses, or else that of CoreDNS.
func (n Node) clusterDNS() []string {
	services, err := netip.ParsePrefix(n.Cluster.ServiceCIDR)
	if len(n.Kubelet.ClusterDNS) > 0 || err != nil {
		return n.Kubelet.ClusterDNS
	}
	address := services.Masked().Addr()
	for range clusterDNSOffset {
		address = address.Next()
	}
	return []string{address.String()}
}
