package bootstrap

import (
	"fmt"

	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// nodeConfig is the document that nodeadm reads.
type nodeConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Cluster struct {
			Name                 string `json:"name"`
			Endpoint             string `json:"apiServerEndpoint"`
			CertificateAuthority string `json:"certificateAuthority"`
			CIDR                 string `json:"cidr"`
		} `json:"cluster"`
		Kubelet struct {
			Config kubeletConfig `json:"config"`
			Flags  []string      `json:"flags"`
		} `json:"kubelet"`
		Instance struct {
			LocalStorage struct {
				Strategy string `json:"strategy"`
			} `json:"localStorage"`
		} `json:"instance,omitzero"`
	} `json:"spec"`
}

// kubeletConfig is the class's kubelet settings as nodeadm reads them. It embeds them because their JSON names are the
// kubelet's own. The fields below shadow the embedded ones.
type kubeletConfig struct {
	v1.KubeletConfiguration
	MaxPods            int64             `json:"maxPods"`
	KubeReserved       map[string]string `json:"kubeReserved,omitempty"`
	SystemReserved     map[string]string `json:"systemReserved,omitempty"`
	RegisterWithTaints []v1.Taint        `json:"registerWithTaints"`
}

// renderAL2023 returns a MIME archive with the generated NodeConfig last, where its values override the user's.
func renderAL2023(n Node) ([]byte, error) {
	parts, err := userParts(n.UserData)
	if err != nil {
		return nil, err
	}
	for i, p := range parts {
		var fields map[string]any
		plainNodeConfig := p.is(typeNodeConfig) && p.header.Get("Content-Transfer-Encoding") != "base64"
		if plainNodeConfig && yaml.Unmarshal(p.body, &fields) != nil {
			return nil, fmt.Errorf("spec.userData: the NodeConfig in part %d is not valid YAML; correct it", i+1)
		}
	}

	doc := nodeConfig{APIVersion: "node.eks.aws/v1alpha1", Kind: "NodeConfig"}
	cluster := &doc.Spec.Cluster
	cluster.Name = n.Cluster.Name
	cluster.Endpoint = n.Cluster.Endpoint
	cluster.CertificateAuthority = n.Cluster.CertificateAuthority
	cluster.CIDR = n.Cluster.ServiceCIDR
	n.Kubelet.PodsPerCore = nil // MaxPods already accounts for it.
	doc.Spec.Kubelet.Config = kubeletConfig{n.Kubelet, n.MaxPods, formatResources(n.Kubelet.KubeReserved), formatResources(n.Kubelet.SystemReserved), n.Taints}
	doc.Spec.Kubelet.Flags = []string{"--node-labels=" + joinPairs(n.selfLabels(), "=")}
	if n.RAID0 {
		doc.Spec.Instance.LocalStorage.Strategy = "RAID0"
	}
	generated, err := yaml.Marshal(doc)
	if err != nil {
		return nil, fmt.Errorf("write the NodeConfig: %w", err)
	}
	return writeArchive(append(parts, newPart(typeNodeConfig, string(generated))))
}
