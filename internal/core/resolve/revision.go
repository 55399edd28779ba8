// Package resolve turns declarations into launch inputs. It holds the decisions, such as
// which image a class takes; internal/aws/discovery fetches the facts that they need.
//
// Start reading at [ImageChoice.Choose]. [Revision] joins a pool with its resolved class,
// and [Offline] stands in for AWS where there is no account to ask.
package resolve

import v1 "github.com/tenon-sh/tenon/api/v1"

// Revision returns all that launching a node of the pool needs, with Number left 0. It shares
// no memory with its arguments. The result is sound only while class.IsResolved().
func Revision(pool *v1.NodePool, class *v1.EC2NodeClass) v1.NodePoolRevisionSpec {
	rev := v1.NodePoolRevisionSpec{
		NodePool: pool.Name,
		Template: *pool.Spec.Template.DeepCopy(),
		Class:    *class.Spec.DeepCopy(),
	}
	if class.Status.Resolved != nil {
		class.Status.Resolved.DeepCopyInto(&rev.Resolved)
	}
	return rev
}
