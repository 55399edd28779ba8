package v1

// Condition types of pools and classes. Reconciling and Stalled follow kstatus.
const (
	// ConditionReady means that nodes can be launched from the declaration.
	ConditionReady = "Ready"
	// ConditionRolledOut means that every node matches the declaration.
	ConditionRolledOut = "RolledOut"
	// ConditionReconciling means that the controller is still working towards the declaration.
	ConditionReconciling = "Reconciling"
	// ConditionStalled means that a person must act.
	ConditionStalled = "Stalled"
)

// Condition types of claims, in the order in which they turn true.
const (
	// ConditionLaunched means that the claim has an instance.
	ConditionLaunched = "Launched"
	// ConditionRegistered means that its Node exists and carries the pool's labels and taints.
	ConditionRegistered = "Registered"
	// ConditionInitialized means that the Node has been Ready, without startup
	// taints and with the extended resources that its pods need.
	ConditionInitialized = "Initialized"
)

// ConditionPoolLost is true on a claim whose pool no longer exists. The node is drained like the
// nodes of a deleted pool, but only once its pods have somewhere to go.
const ConditionPoolLost = "PoolLost"

// ConditionNodeDeleted is true on a claim whose Node was deleted together with other Nodes, which is usually
// an accident. The instance keeps running until it is replaced like an expired node.
const ConditionNodeDeleted = "NodeDeleted"

// Reasons why a claim's Launched, Registered or Initialized condition is false for good.
// The controller then deletes the claim.
const (
	// ReasonNoCapacity: EC2 had none of the claim's offerings.
	ReasonNoCapacity = "NoCapacity"
	// ReasonLaunchFailed: EC2 refused the launch for a reason other than capacity.
	ReasonLaunchFailed = "LaunchFailed"
	// ReasonInstanceGone: the instance ended before its node was initialized.
	ReasonInstanceGone = "InstanceGone"
	// ReasonRegistrationTimedOut: no Node appeared in time.
	ReasonRegistrationTimedOut = "RegistrationTimedOut"
	// ReasonInitializationTimedOut: the Node did not become usable in time.
	ReasonInitializationTimedOut = "InitializationTimedOut"
)
