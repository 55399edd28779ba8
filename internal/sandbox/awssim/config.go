package awssim

import (
	"time"

	"k8s.io/utils/clock"
)

// What every simulated account starts with.
const (
	Region      = "us-east-1"
	Account     = "111122223333"
	ClusterName = "sandbox"
	// NodeRole may join the cluster. NodeProfile is a ready instance profile that holds it.
	NodeRole    = "sandbox-node"
	NodeProfile = "sandbox-node"
	// Queue is the SQS queue that receives EC2's and AWS Health's events.
	Queue = "sandbox"
	// DiscoveryTag, with the value ClusterName, is on one subnet in each zone and on one security group.
	DiscoveryTag = "karpenter.sh/discovery"
)

// Signatures are not checked, and any access key works. Two have a meaning.
const (
	// AdminAccessKey is exempt from the IAM policy, faults, throttling and the call log.
	AdminAccessKey = "sandbox-admin"
	// OtherAccessKey belongs to OtherAccount, which has the same names and none of the instances.
	OtherAccessKey = "sandbox-other"
	OtherAccount   = "444455556666"
)

// Config describes the EKS cluster that the account holds, and how AWS behaves.
type Config struct {
	// Endpoint is the URL of the Kubernetes API server.
	Endpoint string
	// CA is the API server's certificate authority, in PEM.
	CA []byte
	// Version is the control plane's minor version. The default is 1.37.
	Version string
	// ServiceCIDR defaults to 10.100.0.0/16. An IPv6 range makes an IPv6 cluster.
	ServiceCIDR string
	// InstanceTypes are the only types that the region sells. The default is all of EC2's.
	InstanceTypes []string
	// Clock defaults to the real one.
	Clock clock.WithDelayedExecution
	// Seed decides IDs and which calls a Fault with a Rate hits.
	Seed     uint64
	Behavior Behavior
}

// Behavior holds AWS's delays and limits, and a switch for each thing that AWS
// leaves undocumented. The zero value is an AWS that is instant and never throttles.
type Behavior struct {
	// StartTime is how long an instance is pending, StopTime how long it is shutting down.
	StartTime, StopTime time.Duration
	// ReadLag hides a new instance from describe, tag and terminate calls, and
	// holds back the free counts of subnets and reservations.
	ReadLag time.Duration
	// TemplateLag and ProfileLag are how long CreateFleet rejects a new launch template or instance profile.
	TemplateLag, ProfileLag time.Duration

	// Throttle scales EC2's published token buckets: 1 is a default account, 0 lifts them.
	Throttle float64
	// FleetDrainsInstanceBucket makes CreateFleet draw on the RunInstances bucket that counts instances.
	FleetDrainsInstanceBucket bool

	// ShortPages makes pages short or empty although more follow, and shuffles lists.
	ShortPages bool
	// ValuelessFilterMatchesNothing is the opposite of the default, in which such a filter matches everything.
	ValuelessFilterMatchesNothing bool
	// ReplayOmitsResult answers a repeated client token with the fleet's ID alone.
	ReplayOmitsResult bool
	// TokenLifetime is how long a client token is remembered. Zero is for ever.
	TokenLifetime time.Duration
	// ErrorsAsCallError fails the call with the first error when a fleet launches nothing, instead of answering 200.
	ErrorsAsCallError bool
	// MaxOverrides is the size above which CreateFleet answers InvalidInput. The default is 1,000.
	MaxOverrides int
	// MaxTemplates is the quota of launch templates. The default is 5,000.
	MaxTemplates int
	// NoOverrideExtensions rejects per-override disks, profile, key and metadata options, as some partitions may.
	NoOverrideExtensions bool
	// NoSpotRole removes the service-linked role for spot, which a spot launch then has to create.
	NoSpotRole bool
	// ShortPolls makes ReceiveMessage answer at once when the queue is empty.
	ShortPolls bool
	// DuplicateEvents delivers every event twice, and out of order.
	DuplicateEvents bool
}
