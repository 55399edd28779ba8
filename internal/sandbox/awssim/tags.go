package awssim

import (
	"maps"
	"strings"
	"unicode/utf8"
)

// EC2's limits on tags, and on the resources of one call.
const (
	maxTags     = 50
	maxTagKey   = 128
	maxTagValue = 256
	maxBatch    = 1000
)

func cloneTags(tags ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, t := range tags {
		maps.Copy(merged, t)
	}
	return merged
}

// checkTags says whether tags may be added to a resource that has some already.
func checkTags(existing, added map[string]string) *apiError {
	for _, key := range sortedKeys(added) {
		switch {
		case key == "" || utf8.RuneCountInString(key) > maxTagKey:
			return fail("InvalidParameterValue", "Tag keys must have 1 to %d characters", maxTagKey)
		case utf8.RuneCountInString(added[key]) > maxTagValue:
			return fail("InvalidParameterValue", "Tag value exceeds the maximum length of %d characters", maxTagValue)
		case strings.HasPrefix(key, "aws:"):
			return fail("InvalidParameterValue", "Tag keys starting with 'aws:' are reserved for internal use")
		}
	}
	merged := cloneTags(existing, added)
	maps.DeleteFunc(merged, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") })
	if len(merged) > maxTags {
		return fail("TagLimitExceeded", "The maximum number of Tags for a resource has been reached.")
	}
	return nil
}

// taggable finds any resource's tags, and the kind that its ARN names.
func (c *Cloud) taggable(id string) (kind string, tags map[string]string, err *apiError) {
	prefix, _, _ := strings.Cut(id, "-")
	switch {
	case prefix == "i" && c.visible(c.instances[id]):
		return "instance", c.instances[id].Tags, nil
	case prefix == "i":
		return "", nil, fail("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
	case c.attachments[id] != nil && prefix == "vol":
		return "volume", c.attachments[id], nil
	case c.attachments[id] != nil:
		return "network-interface", c.attachments[id], nil
	case c.templates[id] != nil:
		return "launch-template", c.templates[id].Tags, nil
	case c.subnets[id] != nil:
		return "subnet", c.subnets[id].Tags, nil
	case c.groups[id] != nil:
		return "security-group", c.groups[id].tags, nil
	}
	return "", nil, fail("InvalidID", "The ID '%s' is not valid", id)
}

// Tags returns the tags of an instance, volume, network interface, launch template, subnet or security group.
func (c *Cloud) Tags(id string) map[string]string {
	defer c.lock()()
	_, tags, _ := c.taggable(id)
	return maps.Clone(tags)
}

// tagTargets returns the tags of every resource in the request, or an error if any cannot be changed.
func (c *Cloud) tagTargets(r *request) ([]map[string]string, *apiError) {
	ids := r.strs("ResourceId")
	if len(ids) == 0 || len(ids) > maxBatch {
		return nil, fail("InvalidParameterValue", "The request must name 1 to %d resources", maxBatch)
	}
	var targets []map[string]string
	var needs []access
	for _, id := range ids {
		kind, tags, err := c.taggable(id)
		if err != nil {
			return nil, err
		}
		targets = append(targets, tags)
		needs = append(needs, access{resource: c.arn("ec2", kind+"/"+id), resourceTags: tags, requestTags: r.tags("Tag")})
	}
	return targets, c.authorize(r, needs...)
}

func (c *Cloud) createTags(r *request) (markup, *apiError) {
	added := r.tags("Tag")
	if len(added) == 0 {
		return "", fail("MissingParameter", "The request must contain the parameter tagSet")
	}
	targets, err := c.tagTargets(r)
	if err != nil {
		return "", err
	}
	for _, tags := range targets {
		if err := checkTags(tags, added); err != nil {
			return "", err
		}
	}
	for _, tags := range targets {
		maps.Copy(tags, added)
	}
	return scalar("return", true), nil
}

// deleteTags, given no tags, removes all but AWS's own.
func (c *Cloud) deleteTags(r *request) (markup, *apiError) {
	targets, err := c.tagTargets(r)
	if err != nil {
		return "", err
	}
	named := map[string]*params{}
	for _, t := range r.list("Tag") {
		named[t.str("Key")] = t
	}
	for _, tags := range targets {
		maps.DeleteFunc(tags, func(key, value string) bool {
			if strings.HasPrefix(key, "aws:") {
				return false
			}
			if t, ok := named[key]; ok {
				return !t.has("Value") || t.str("Value") == value
			}
			return len(named) == 0
		})
	}
	return scalar("return", true), nil
}
