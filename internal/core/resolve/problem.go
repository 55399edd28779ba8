package resolve

import "fmt"

// Reasons why a class does not resolve until a person acts. They appear in its conditions.
const (
	ReasonInvalid                 = "InvalidSpec"
	ReasonClusterNotFound         = "ClusterNotFound"
	ReasonSubnetsNotFound         = "SubnetsNotFound"
	ReasonSecurityGroupsNotFound  = "SecurityGroupsNotFound"
	ReasonImagesNotFound          = "ImagesNotFound"
	ReasonImagesIncompatible      = "ImagesIncompatible"
	ReasonInstanceProfileNotFound = "InstanceProfileNotFound"
	ReasonRoleNotFound            = "RoleNotFound"
	ReasonPlacementGroupNotFound  = "PlacementGroupNotFound"
	ReasonLaunchTemplateNotFound  = "LaunchTemplateNotFound"
	ReasonReservationsNotFound    = "CapacityReservationsNotFound"
)

// Problem is a fault in a declaration, as opposed to a failed call. Its message names the field and the way out.
type Problem struct {
	Reason, Message string
}

// Problemf returns a *Problem.
func Problemf(reason, format string, args ...any) error {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string { return p.Message }
