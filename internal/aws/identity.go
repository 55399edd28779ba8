package aws

import (
	"maps"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Identity tells one cluster's resources from all others in an account. The name
// is not enough: a rebuilt cluster keeps it. Nor is the UID: a restored copy keeps that.
type Identity struct {
	Name     string
	Endpoint string
	// UID is that of the kube-system namespace.
	UID     string
	Account string
	Region  string
}

// Tags returns the tags that mark a resource as this cluster's.
func (id Identity) Tags() map[string]string {
	return map[string]string{
		v1.TagCluster:         id.Name,
		v1.TagClusterEndpoint: id.Endpoint,
		v1.TagClusterUID:      id.UID,
	}
}

// MaxTags is how many tags EC2 lets a resource have, not counting its own under aws:.
const MaxTags = 50

// InstanceTags returns the tags that a launch from a revision gives its instances, their volumes
// and their interfaces. The ownership tags are set last, so that no tag of the user's can overwrite it.
func (id Identity) InstanceTags(rev *v1.NodePoolRevision, launchID string) map[string]string {
	tags := map[string]string{"Name": id.Name + "/" + rev.Spec.NodePool}
	maps.Copy(tags, rev.Spec.Class.Tags)
	maps.Copy(tags, id.Tags())
	maps.Copy(tags, map[string]string{
		"kubernetes.io/cluster/" + id.Name: "owned",
		"eks:eks-cluster-name":             id.Name,
		v1.TagNodePool:                     rev.Spec.NodePool,
		v1.TagNodeClass:                    rev.Spec.Template.Spec.NodeClassRef.Name,
		v1.TagRevision:                     rev.Name,
		v1.TagLaunch:                       launchID,
	})
	return tags
}

// Filters select this cluster's resources in EC2's describe calls.
func (id Identity) Filters() []ec2types.Filter {
	return []ec2types.Filter{
		Filter("tag:"+v1.TagClusterEndpoint, id.Endpoint),
		Filter("tag:"+v1.TagClusterUID, id.UID),
	}
}

// Owns reports whether a resource with these tags is this cluster's.
func (id Identity) Owns(tags map[string]string) bool {
	return id.UID != "" && id.Endpoint != "" &&
		tags[v1.TagClusterUID] == id.UID && tags[v1.TagClusterEndpoint] == id.Endpoint
}
