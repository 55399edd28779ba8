package v1

import "strings"

// InstanceID returns the instance that a Node's providerID names, such as
// aws:///us-east-1a/i-0123456789abcdef0, or "" if it names none. Nodes are
// matched to claims by it, because their names depend on the image.
func InstanceID(providerID string) string {
	id := providerID[strings.LastIndexByte(providerID, '/')+1:]
	if !strings.HasPrefix(providerID, "aws://") || !strings.HasPrefix(id, "i-") {
		return ""
	}
	return id
}
