// Package catalog describes EC2 instance types: their hardware, where they are
// sold at what price, and what a node of each type offers to pods.
//
// Start with Types in types.go. It combines a Market (what the region sells) with a pool's revision into
// InstanceTypes, each of which has a Shape (its hardware) and Offerings (the ways to buy it).
package catalog

import "strings"

// Shape is the hardware of an instance type, as EC2 describes it.
type Shape struct {
	Name string `json:"name"`
	// Arch is the Kubernetes spelling: amd64 or arm64.
	Arch            string `json:"arch"`
	VCPUs           int64  `json:"vcpus"`
	MemoryMiB       int64  `json:"memoryMiB"`
	CPUManufacturer string `json:"cpuManufacturer,omitempty"`
	ClockMHz        int64  `json:"clockMHz,omitempty"`
	// Hypervisor is nitro, xen, or empty on bare metal.
	Hypervisor string `json:"hypervisor,omitempty"`
	BareMetal  bool   `json:"bareMetal,omitempty"`
	Burstable  bool   `json:"burstable,omitempty"`
	Spot       bool   `json:"spot,omitempty"`

	// Interfaces is the limit of the default network card, which alone gives pods addresses.
	Interfaces          int64 `json:"interfaces"`
	IPv4PerInterface    int64 `json:"ipv4PerInterface"`
	NetworkCards        int64 `json:"networkCards,omitempty"`
	EFAInterfaces       int64 `json:"efaInterfaces,omitempty"`
	IPv6                bool  `json:"ipv6,omitempty"`
	EncryptionInTransit bool  `json:"encryptionInTransit,omitempty"`
	NetworkMbps         int64 `json:"networkMbps,omitempty"`
	// EBSMbps is set only for types that are EBS-optimised by default.
	EBSMbps int64 `json:"ebsMbps,omitempty"`

	InstanceStoreGB   int64 `json:"instanceStoreGB,omitempty"`
	InstanceStoreNVMe bool  `json:"instanceStoreNVMe,omitempty"`

	GPU Device `json:"gpu,omitzero"`
	// Accelerator is the Neuron device, or else the sole inference accelerator.
	Accelerator Device `json:"accelerator,omitzero"`

	PlacementStrategies []string `json:"placementStrategies,omitempty"`
}

// Device is a set of identical GPUs or accelerators. Count is zero where there are none.
type Device struct {
	Name         string `json:"name,omitempty"`
	Manufacturer string `json:"manufacturer,omitempty"`
	Count        int64  `json:"count,omitempty"`
	// MemoryMiB and Cores are per device.
	MemoryMiB int64 `json:"memoryMiB,omitempty"`
	Cores     int64 `json:"cores,omitempty"`
}

// Family returns the part of the type's name before its size, such as m5.
func (s *Shape) Family() string {
	family, _, _ := strings.Cut(s.Name, ".")
	return family
}

func (s *Shape) nitro() bool { return s.Hypervisor == "nitro" || s.BareMetal }
