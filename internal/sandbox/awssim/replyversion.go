package awssim

import (
	"slices"
	"strings"
)

// Reads reports whether an action, such as ec2:DescribeImages, changes nothing.
func Reads(action string) bool {
	_, operation, _ := strings.Cut(action, ":")
	return slices.ContainsFunc([]string{"Describe", "Get", "List"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

// AnswerVersion lets a caller cache replies. The number stays the same for as long as the replies to an
// action do, except that instances terminated an hour ago drop out of listings unnoticed.
// It returns false if the action writes, or if faults or Behavior can make two replies differ.
func (c *Cloud) AnswerVersion(action string) (uint64, bool) {
	defer c.lockAndAdvance()()
	b := c.cfg.Behavior
	faulty := slices.ContainsFunc(c.faults, func(f *Fault) bool { return matchesGlob(f.Action, action) })
	if !Reads(action) || faulty || b.ReadLag > 0 || b.Throttle > 0 || b.ShortPages {
		return 0, false
	}
	switch action {
	case "ec2:DescribeImages", "ec2:DescribeSecurityGroups", "ec2:DescribeInstanceTypes", "ec2:DescribeInstanceTypeOfferings",
		"eks:DescribeCluster", "ssm:GetParameter":
		// No API call or timer changes these replies.
		return c.edits, true
	}
	return c.edits + c.activity, true
}
