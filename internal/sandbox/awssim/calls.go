package awssim

import (
	"maps"
	"slices"
	"time"
)

// keptCalls bounds the log of a sandbox that runs for days.
const keptCalls = 100_000

// Call is one attempt at an API call.
type Call struct {
	At time.Time
	// Action is such as ec2:CreateFleet.
	Action    string
	AccessKey string
	// Error is the code of the call's error, or empty.
	Error string
	// Faulted says that an injected Fault hit the call.
	Faulted bool
	// Violation names the action and resource that the enforced policy refused.
	Violation string
	// Unfiltered marks a describe call whose filter had no values, or that asked for every instance or image.
	Unfiltered bool
}

// Calls returns the latest calls, oldest first.
func (c *Cloud) Calls() []Call {
	defer c.lock()()
	return slices.Clone(c.calls)
}

// CallCounts counts all calls so far by action.
func (c *Cloud) CallCounts() map[string]int {
	defer c.lock()()
	return maps.Clone(c.counts)
}

// PolicyViolations returns the calls that the enforced policy refused.
func (c *Cloud) PolicyViolations() []Call {
	return slices.DeleteFunc(c.Calls(), func(call Call) bool { return call.Violation == "" })
}

func (c *Cloud) record(r *request, err *apiError) {
	call := Call{
		At: c.now, Action: r.action(), AccessKey: r.accessKey,
		Faulted: r.faulted, Violation: r.violation, Unfiltered: unfiltered(r),
	}
	if err != nil {
		call.Error = err.code
	}
	if len(c.calls) == keptCalls {
		c.calls = slices.Delete(c.calls, 0, keptCalls/2)
	}
	c.calls = append(c.calls, call)
	c.counts[call.Action]++
}

// unfiltered reports whether a describe call could match everything in the account.
func unfiltered(r *request) bool {
	filters := r.list("Filter")
	if slices.ContainsFunc(filters, func(f *params) bool { return len(f.list("Value")) == 0 }) {
		return true
	}
	switch r.operation {
	case "DescribeInstances", "DescribeImages":
		return len(filters)+len(r.list("InstanceId"))+len(r.list("ImageId"))+len(r.list("Owner")) == 0
	}
	return false
}
