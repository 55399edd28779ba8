package v1

// Labels that say who owns a node. Both pool labels hold the pool's name; only
// LabelNodePool marks a node as Tenon's.
const (
	LabelNodePool          = "tenon.sh/nodepool"
	LabelKarpenterNodePool = "karpenter.sh/nodepool"
	LabelRegistered        = "karpenter.sh/registered"
	LabelInitialized       = "karpenter.sh/initialized"
)

// Well-known scheduling labels. They keep Karpenter's names so that workloads move unchanged.
const (
	LabelCapacityType = "karpenter.sh/capacity-type"
	LabelZoneID       = "topology.k8s.aws/zone-id"

	LabelInstanceFamily                  = "karpenter.k8s.aws/instance-family"
	LabelInstanceSize                    = "karpenter.k8s.aws/instance-size"
	LabelInstanceCategory                = "karpenter.k8s.aws/instance-category"
	LabelInstanceGeneration              = "karpenter.k8s.aws/instance-generation"
	LabelInstanceFlex                    = "karpenter.k8s.aws/instance-capability-flex"
	LabelInstanceCPU                     = "karpenter.k8s.aws/instance-cpu"
	LabelInstanceMemory                  = "karpenter.k8s.aws/instance-memory"
	LabelInstanceCPUManufacturer         = "karpenter.k8s.aws/instance-cpu-manufacturer"
	LabelInstanceCPUClock                = "karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz"
	LabelInstanceHypervisor              = "karpenter.k8s.aws/instance-hypervisor"
	LabelInstanceEncryptionInTransit     = "karpenter.k8s.aws/instance-encryption-in-transit-supported"
	LabelInstanceLocalNVMe               = "karpenter.k8s.aws/instance-local-nvme"
	LabelInstanceNetworkBandwidth        = "karpenter.k8s.aws/instance-network-bandwidth"
	LabelInstanceEBSBandwidth            = "karpenter.k8s.aws/instance-ebs-bandwidth"
	LabelInstanceGPUName                 = "karpenter.k8s.aws/instance-gpu-name"
	LabelInstanceGPUManufacturer         = "karpenter.k8s.aws/instance-gpu-manufacturer"
	LabelInstanceGPUCount                = "karpenter.k8s.aws/instance-gpu-count"
	LabelInstanceGPUMemory               = "karpenter.k8s.aws/instance-gpu-memory"
	LabelInstanceAcceleratorName         = "karpenter.k8s.aws/instance-accelerator-name"
	LabelInstanceAcceleratorManufacturer = "karpenter.k8s.aws/instance-accelerator-manufacturer"
	LabelInstanceAcceleratorCount        = "karpenter.k8s.aws/instance-accelerator-count"

	LabelTenancy                  = "karpenter.k8s.aws/instance-tenancy"
	LabelReservationID            = "karpenter.k8s.aws/capacity-reservation-id"
	LabelReservationType          = "karpenter.k8s.aws/capacity-reservation-type"
	LabelReservationInterruptible = "karpenter.k8s.aws/capacity-reservation-interruptible"
	LabelPlacementGroupID         = "karpenter.k8s.aws/placement-group-id"
	LabelPlacementGroupPartition  = "karpenter.k8s.aws/placement-group-partition"
)

// Values of LabelCapacityType, in the order in which launches prefer them.
const (
	CapacityReserved = "reserved"
	CapacitySpot     = "spot"
	CapacityOnDemand = "on-demand"
)

// Values of LabelTenancy.
const (
	TenancyDefault   = "default"
	TenancyDedicated = "dedicated"
)
