package awssim

import (
	"net/http"
	"strings"

	"golang.org/x/time/rate"
)

// bucket is the size of a token bucket and what it gains each second.
type bucket struct{ burst, refill float64 }

// requestBucket returns the token bucket of a call, with the sizes that EC2 publishes for a default account.
func requestBucket(r *request) (name string, b bucket) {
	switch r.operation {
	case "DescribeInstances", "DescribeSecurityGroups":
		if !r.has("Filter") && !r.has("MaxResults") {
			return r.operation + "/unfiltered", bucket{50, 10}
		}
	case "CreateTags", "DeleteTags":
		return r.operation, bucket{100, 10}
	case "TerminateInstances", "CreateLaunchTemplateVersion":
		return r.operation, bucket{100, 5}
	}
	if strings.HasPrefix(r.operation, "Describe") {
		return r.operation, bucket{100, 20}
	}
	return r.operation, bucket{50, 5}
}

func (c *Cloud) throttle(r *request) *apiError {
	if r.service != "ec2" || c.cfg.Behavior.Throttle <= 0 {
		return nil
	}
	name, b := requestBucket(r)
	ok := c.takeTokens(name, b, 1)
	switch {
	case ok && r.operation == "TerminateInstances":
		ok = c.takeTokens("terminated instances", bucket{1000, 20}, len(r.list("InstanceId")))
	case ok && r.operation == "CreateFleet" && c.cfg.Behavior.FleetDrainsInstanceBucket:
		ok = c.takeTokens("launched instances", bucket{1000, 2}, r.num("TargetCapacitySpecification", "TotalTargetCapacity"))
	}
	if !ok {
		return throttled(r)
	}
	return nil
}

func (c *Cloud) takeTokens(name string, b bucket, tokens int) bool {
	scale := c.cfg.Behavior.Throttle
	refill := rate.Limit(b.refill * scale)
	if l := c.buckets[name]; l == nil || l.Limit() != refill {
		c.buckets[name] = rate.NewLimiter(refill, max(1, int(b.burst*scale)))
	}
	return c.buckets[name].AllowN(c.now, tokens)
}

func throttled(r *request) *apiError {
	switch r.service {
	case "ec2":
		return fail("RequestLimitExceeded", "Request limit exceeded.").withStatus(http.StatusServiceUnavailable)
	case "iam", "sts":
		return fail("Throttling", "Rate exceeded")
	}
	return fail("ThrottlingException", "Rate exceeded")
}
