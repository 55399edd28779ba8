package karpenter

import (
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

// The types here are shapes: they tell the reader which fields each generation of
// Karpenter's API has, and of what type. Nothing is decoded into them.

type taint struct {
	v1.Taint
	TimeAdded source.Ignored `json:"timeAdded"`
}

type kubelet struct {
	v1.KubeletConfiguration
	ContainerRuntime string `json:"containerRuntime"`
}

type placement struct {
	Requirements  []v1.Requirement `json:"requirements"`
	Taints        []taint          `json:"taints"`
	StartupTaints []taint          `json:"startupTaints"`
}

type classReference struct {
	APIVersion string `json:"apiVersion"`
	v1.NodeClassReference
}

type budget struct {
	Nodes    string   `json:"nodes"`
	Schedule string   `json:"schedule"`
	Duration string   `json:"duration"`
	Reasons  []string `json:"reasons"`
}

type disruption struct {
	ConsolidationPolicy string   `json:"consolidationPolicy"`
	ConsolidateAfter    string   `json:"consolidateAfter"`
	Budgets             []budget `json:"budgets"`
}

type pool[Template, Disruption any] struct {
	Template struct {
		Metadata v1.NodeMetadata `json:"metadata"`
		Spec     Template        `json:"spec"`
	} `json:"template"`
	Disruption Disruption          `json:"disruption"`
	Limits     corev1.ResourceList `json:"limits"`
	Weight     int32               `json:"weight"`
}

type poolV1 struct {
	pool[struct {
		placement
		NodeClassRef           v1.NodeClassReference `json:"nodeClassRef"`
		ExpireAfter            string                `json:"expireAfter"`
		TerminationGracePeriod string                `json:"terminationGracePeriod"`
	}, disruption]
	Replicas int32 `json:"replicas"`
}

type poolBeta = pool[struct {
	placement
	NodeClassRef classReference `json:"nodeClassRef"`
	Kubelet      kubelet        `json:"kubelet"`
	Resources    struct{}       `json:"resources"`
}, struct {
	disruption
	ExpireAfter string `json:"expireAfter"`
}]

type provisioner struct {
	placement
	v1.NodeMetadata
	Weight int32 `json:"weight"`
	Limits struct {
		Resources corev1.ResourceList `json:"resources"`
	} `json:"limits"`
	TTLSecondsUntilExpired int64 `json:"ttlSecondsUntilExpired"`
	TTLSecondsAfterEmpty   int64 `json:"ttlSecondsAfterEmpty"`
	Consolidation          struct {
		Enabled bool `json:"enabled"`
	} `json:"consolidation"`
	KubeletConfiguration kubelet        `json:"kubeletConfiguration"`
	ProviderRef          classReference `json:"providerRef"`
	Provider             provider       `json:"provider"`
}

type provider struct {
	APIVersion            source.Ignored          `json:"apiVersion"`
	Kind                  source.Ignored          `json:"kind"`
	AMIFamily             string                  `json:"amiFamily"`
	Context               string                  `json:"context"`
	InstanceProfile       string                  `json:"instanceProfile"`
	SubnetSelector        map[string]string       `json:"subnetSelector"`
	SecurityGroupSelector map[string]string       `json:"securityGroupSelector"`
	Tags                  map[string]string       `json:"tags"`
	LaunchTemplate        string                  `json:"launchTemplate"`
	LaunchTemplateName    string                  `json:"launchTemplateName"`
	MetadataOptions       v1.MetadataOptions      `json:"metadataOptions"`
	BlockDeviceMappings   []v1.BlockDeviceMapping `json:"blockDeviceMappings"`
}

type nodeTemplate struct {
	provider
	UserData           string            `json:"userData"`
	AMISelector        map[string]string `json:"amiSelector"`
	DetailedMonitoring bool              `json:"detailedMonitoring"`
}

type overlay struct {
	Weight          int32               `json:"weight"`
	Requirements    []v1.Requirement    `json:"requirements"`
	Price           string              `json:"price"`
	PriceAdjustment string              `json:"priceAdjustment"`
	Capacity        corev1.ResourceList `json:"capacity"`
}
