package userdata

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

type nodeConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Cluster struct {
			Name                 string `json:"name"`
			APIServerEndpoint    string `json:"apiServerEndpoint"`
			CertificateAuthority string `json:"certificateAuthority"`
			CIDR                 string `json:"cidr"`
		} `json:"cluster"`
		Instance struct {
			LocalStorage struct {
				Strategy string `json:"strategy"`
			} `json:"localStorage"`
		} `json:"instance"`
		Kubelet struct {
			Config Kubelet  `json:"config"`
			Flags  []string `json:"flags"`
		} `json:"kubelet"`
		FeatureGates map[string]bool `json:"featureGates"`
	} `json:"spec"`
}

// parseNodeadm reads AL2023's user data.
func parseNodeadm(data []byte) (*Boot, error) {
	parts, err := documents(data, "application/node.eks.aws")
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, errors.New("no part has the type application/node.eks.aws")
	}
	var merged nodeConfig
	for _, part := range parts {
		if err := merged.merge(part); err != nil {
			return nil, err
		}
	}
	spec := merged.Spec
	cluster := spec.Cluster
	if cluster.Name == "" || cluster.APIServerEndpoint == "" || cluster.CertificateAuthority == "" || cluster.CIDR == "" {
		return nil, errors.New("NodeConfig needs name, apiServerEndpoint, certificateAuthority and cidr under spec.cluster")
	}
	boot := &Boot{
		ClusterName: cluster.Name, Endpoint: cluster.APIServerEndpoint, ServiceCIDR: cluster.CIDR,
		NameByInstanceID: spec.FeatureGates["InstanceIdNodeName"],
		RAID0:            spec.Instance.LocalStorage.Strategy == "RAID0",
		Kubelet:          spec.Kubelet.Config,
	}
	return boot, errors.Join(boot.setCA(cluster.CertificateAuthority), boot.applyFlags(strings.Join(spec.Kubelet.Flags, " ")))
}

// merge applies a later document: values win, maps merge, flags accumulate and other lists are replaced.
func (c *nodeConfig) merge(document []byte) error {
	asJSON, err := yaml.YAMLToJSON(document)
	var next nodeConfig
	if err == nil {
		err = json.Unmarshal(asJSON, &next)
	}
	if err != nil {
		return fmt.Errorf("read NodeConfig: %w", err)
	}
	if next.APIVersion != "node.eks.aws/v1alpha1" || next.Kind != "NodeConfig" {
		return errors.New("a document is not a node.eks.aws/v1alpha1 NodeConfig")
	}
	kubelet := &c.Spec.Kubelet
	earlierFlags := kubelet.Flags
	kubelet.Flags = nil
	if next.Spec.Kubelet.Config.Taints != nil {
		kubelet.Config.Taints = nil // Otherwise the decoder would merge the new taints into the old ones.
	}
	err = json.Unmarshal(asJSON, c)
	kubelet.Flags = append(earlierFlags, kubelet.Flags...)
	return err
}
