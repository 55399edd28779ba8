package instances

import ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

// Down reports whether the instance has ended or is being stopped.
func (i Instance) Down() bool {
	return i.Ended() || i.State == ec2types.InstanceStateNameStopping || i.State == ec2types.InstanceStateNameStopped
}

// Terminated reports whether nothing can still be running on the instance, now or later.
func (i Instance) Terminated() bool {
	return i.State == ec2types.InstanceStateNameTerminated
}
