package fleet

import (
	"strings"

	"github.com/tenon-sh/tenon/internal/aws"
)

const codeThrottled = "RequestLimitExceeded"

// Error is one entry of a fleet's errors, or the refusal of the whole call.
type Error struct {
	Code    string
	Message string
	// Option holds what EC2 echoed of the option that failed.
	Option Option
}

// Kind says what an error is about, and so what to do next.
type Kind int

// The kinds of error.
const (
	// Fault needs a person: a permission, the account or the configuration. Unknown codes count as faults.
	Fault Kind = iota
	// Transient passes by itself.
	Transient
	// TemplateMissing means that a launch template was deleted, or is not visible yet.
	TemplateMissing

	// Unfulfillable says that no option worked, and appears beside errors that say why.
	// It and all the kinds below are shortages.
	Unfulfillable
	// SoldOut means no capacity for a type, zone and capacity type.
	SoldOut
	// Unsupported means that a type is not sold in a zone, or does not fit the template.
	Unsupported
	// OverQuota means that the vCPU quota of a group of families is used up.
	OverQuota
	// SubnetFull means that a subnet has no address left.
	SubnetFull
	// ReservationFull means that a capacity reservation has no place left.
	ReservationFull
	// NoSpot means that the account cannot launch spot instances at all.
	NoSpot
	// NoFleets means that the account is over its quota of fleets.
	NoFleets
)

// IsShortage reports whether another option, or waiting a few minutes, may get around the error.
func (k Kind) IsShortage() bool { return k >= Unfulfillable }

// Kind classifies the error.
func (e Error) Kind() Kind {
	switch e.Code {
	case "InsufficientInstanceCapacity", "InsufficientCapacity", "InsufficientHostCapacity",
		"InsufficientReservedInstanceCapacity", "SpotMaxPriceTooLow":
		return SoldOut
	case "UnfulfillableCapacity":
		return Unfulfillable
	case "Unsupported", "InvalidFleetConfiguration":
		return Unsupported
	case "VcpuLimitExceeded", "InstanceLimitExceeded", "MaxSpotInstanceCountExceeded":
		return OverQuota
	case "InsufficientFreeAddressesInSubnet", "InsufficientCidrBlocks":
		return SubnetFull
	case "ReservationCapacityExceeded":
		return ReservationFull
	case "AuthFailure.ServiceLinkedRoleCreationNotPermitted":
		return NoSpot
	case "MaxFleetCountExceeded":
		return NoFleets
	case "InvalidLaunchTemplateName.NotFoundException", "InvalidLaunchTemplateId.NotFound":
		return TemplateMissing
	case codeThrottled, "InternalError", "Unavailable", "ServiceUnavailable", "RequestExpired":
		return Transient
	case "InvalidParameterValue":
		// EC2 has no code of its own for a profile that has not propagated yet.
		if strings.Contains(strings.ToLower(e.Message), "iaminstanceprofile") {
			return Transient
		}
	}
	return Fault
}

// String formats the error for a condition or an event.
func (e Error) String() string {
	switch {
	case aws.IsDenial(e.Code):
		return aws.DenialAdvice(aws.DeniedAction(e.Message, "ec2:CreateFleet"))
	case e.Kind() == NoSpot:
		return e.Code + ": create the account's spot role with `aws iam create-service-linked-role --aws-service-name spot.amazonaws.com`"
	case e.Message == "":
		return e.Code
	}
	return e.Code + ": " + e.Message
}
