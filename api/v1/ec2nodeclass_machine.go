package v1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// BlockDeviceMapping attaches an EBS volume to each node.
type BlockDeviceMapping struct {
	// The device, such as /dev/xvda.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	DeviceName string `json:"deviceName"`
	// Marks the volume that holds pods' ephemeral storage. Needed only if that is not the family's usual device.
	// +optional
	RootVolume bool `json:"rootVolume,omitempty"`
	// The volume.
	EBS BlockDevice `json:"ebs"`
}

// BlockDevice is an EBS volume.
// +kubebuilder:validation:XValidation:rule="has(self.volumeSize) || has(self.snapshotID)",message="set volumeSize, snapshotID or both",fieldPath=".volumeSize"
// +kubebuilder:validation:XValidation:rule="!has(self.volumeInitializationRate) || has(self.snapshotID)",message="volumeInitializationRate applies only to a volume made from a snapshot; remove it or set snapshotID",fieldPath=".volumeInitializationRate"
type BlockDevice struct {
	// The volume's size in Gi, G, Ti or T, such as 100Gi. It is rounded up to whole GiB.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,4}(Gi|G|Ti|T)$`
	// +optional
	VolumeSize *resource.Quantity `json:"volumeSize,omitempty"`
	// The volume's type, such as gp3.
	// +kubebuilder:validation:Enum=standard;io1;io2;gp2;gp3;sc1;st1
	// +optional
	VolumeType string `json:"volumeType,omitempty"`
	// The snapshot that the volume is made from.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^snap-[0-9a-z]+$`
	// +optional
	SnapshotID string `json:"snapshotID,omitempty"`
	// How fast the snapshot is copied to the volume, in MiB a second.
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=300
	// +optional
	VolumeInitializationRate *int32 `json:"volumeInitializationRate,omitempty"`
	// The I/O operations a second of a gp3, io1 or io2 volume.
	// +kubebuilder:validation:Minimum=1
	// +optional
	IOPS *int32 `json:"iops,omitempty"`
	// The throughput of a gp3 volume, in MiB a second.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Throughput *int32 `json:"throughput,omitempty"`
	// Whether the volume is encrypted. Unset means true, unless snapshotID is set: the snapshot then decides.
	// +optional
	Encrypted *bool `json:"encrypted,omitempty"`
	// The ID, alias or ARN of the KMS key that encrypts the volume.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	KMSKeyID string `json:"kmsKeyID,omitempty"`
	// Whether the volume is deleted with its instance. Unset means true.
	// +optional
	DeleteOnTermination *bool `json:"deleteOnTermination,omitempty"`
}

// SizeGiB returns the size that EC2 is asked for, or 0 where the snapshot decides it.
func (d BlockDevice) SizeGiB() int64 {
	if d.VolumeSize == nil {
		return 0
	}
	const gib = 1 << 30
	return (d.VolumeSize.Value() + gib - 1) / gib
}

// MetadataOptions governs access to the instance metadata service. A field that neither the
// class nor its launch template sets takes the default that is named here.
type MetadataOptions struct {
	// Whether the service is enabled or disabled. The default is enabled.
	// +kubebuilder:validation:Enum=enabled;disabled
	// +optional
	HTTPEndpoint string `json:"httpEndpoint,omitempty"`
	// Whether its IPv6 address is enabled or disabled. The default is disabled.
	// +kubebuilder:validation:Enum=enabled;disabled
	// +optional
	HTTPProtocolIPv6 string `json:"httpProtocolIPv6,omitempty"`
	// How many network hops its answers may travel. The default of 1 keeps it from pods that are not on the host's network.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	HTTPPutResponseHopLimit int32 `json:"httpPutResponseHopLimit,omitempty"`
	// Whether session tokens (IMDSv2) are required or optional. The default is required.
	// +kubebuilder:validation:Enum=required;optional
	// +optional
	HTTPTokens string `json:"httpTokens,omitempty"`
}

// OrDefault returns the options, which may be nil, with every unset field at its default.
func (o *MetadataOptions) OrDefault() MetadataOptions {
	if o == nil {
		o = &MetadataOptions{}
	}
	return MetadataOptions{
		HTTPEndpoint:            cmp.Or(o.HTTPEndpoint, "enabled"),
		HTTPProtocolIPv6:        cmp.Or(o.HTTPProtocolIPv6, "disabled"),
		HTTPPutResponseHopLimit: cmp.Or(o.HTTPPutResponseHopLimit, 1),
		HTTPTokens:              cmp.Or(o.HTTPTokens, "required"),
	}
}

// CPUOptions holds processor settings.
type CPUOptions struct {
	// Whether nested virtualization is enabled or disabled. The pool must allow only instance types that support it.
	// +kubebuilder:validation:Enum=enabled;disabled
	// +optional
	NestedVirtualization string `json:"nestedVirtualization,omitempty"`
}

// InstanceStoreRAID0 is the one value of instanceStorePolicy.
const InstanceStoreRAID0 = "RAID0"

// Values of a network interface's interfaceType.
const (
	InterfaceStandard = "interface"
	InterfaceEFAOnly  = "efa-only"
)

// NetworkInterface is a network interface that an instance is launched with.
type NetworkInterface struct {
	// The network card that it is on, from 0.
	// +kubebuilder:validation:Minimum=0
	NetworkCardIndex int32 `json:"networkCardIndex"`
	// Its place on that card, from 0.
	// +kubebuilder:validation:Minimum=0
	DeviceIndex int32 `json:"deviceIndex"`
	// Either interface, which has addresses, or efa-only, which has none.
	// +kubebuilder:validation:Enum=interface;efa-only
	// +kubebuilder:validation:MaxLength=16
	InterfaceType string `json:"interfaceType"`
}

// ConnectionTracking holds the idle timeouts of tracked connections. Only Nitro instance types have them.
// +kubebuilder:validation:MinProperties=1
type ConnectionTracking struct {
	// The seconds after which an idle TCP connection is forgotten.
	// +kubebuilder:validation:Minimum=60
	// +kubebuilder:validation:Maximum=432000
	// +optional
	TCPEstablishedTimeout *int32 `json:"tcpEstablishedTimeout,omitempty"`
	// The seconds after which an idle UDP flow of several exchanges is forgotten.
	// +kubebuilder:validation:Minimum=60
	// +kubebuilder:validation:Maximum=180
	// +optional
	UDPStreamTimeout *int32 `json:"udpStreamTimeout,omitempty"`
	// The seconds after which any other idle UDP flow is forgotten.
	// +kubebuilder:validation:Minimum=30
	// +kubebuilder:validation:Maximum=60
	// +optional
	UDPTimeout *int32 `json:"udpTimeout,omitempty"`
}
