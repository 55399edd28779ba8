// Package fleet launches instances with instant EC2 fleets, and reads their errors. Start with Launch.
package fleet

import (
	"context"
	"errors"
	"net/http"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// MaxTemplates is the most launch templates that one request may name.
const MaxTemplates = 50

// CallTimeout is how long a call may take before its outcome counts as unknown.
const CallTimeout = time.Minute

// Request is one CreateFleet call. It is stored before it is sent, and EC2 refuses
// a replay that differs, so a stored request must always render to the same call.
type Request struct {
	// Token makes the call idempotent.
	Token        string `json:"token"`
	Count        int32  `json:"count"`
	CapacityType string `json:"capacityType"`
	// ReservationKind is that of every option's reservation.
	ReservationKind catalog.ReservationKind `json:"reservationKind,omitempty"`
	Context         string                  `json:"context,omitempty"`
	Tags            map[string]string       `json:"tags"`
	// Options are in order of preference. No two have the same type and zone.
	Options []Option `json:"options"`
}

// Option is one way to fill a request.
type Option struct {
	Template      string `json:"template"`
	Type          string `json:"type"`
	Zone          string `json:"zone"`
	SubnetID      string `json:"subnet"`
	ImageID       string `json:"image"`
	ReservationID string `json:"reservation,omitempty"`
}

// Result is EC2's answer. It may hold instances, errors, both or neither.
type Result struct {
	Instances []instances.Instance
	Errors    []Error
	// Refused is true when the call as a whole was turned down, so that it launched nothing.
	Refused bool
}

// Launcher makes CreateFleet calls.
type Launcher struct{ EC2 *ec2.Client }

// Launch sends a request once. An error means that its outcome is unknown.
func (l Launcher) Launch(ctx context.Context, r Request) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	// The SDK's retries are off: they would report a refusal and hide an earlier attempt that launched.
	out, err := l.EC2.CreateFleet(ctx, r.input(), func(o *ec2.Options) { o.Retryer = awssdk.NopRetryer{} })
	if err == nil {
		return r.parseResult(out), nil
	}
	api, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		return Result{}, err
	}
	refusal := Error{Code: api.ErrorCode(), Message: api.ErrorMessage()}
	// EC2 also reports throttling and shortages as server faults. After any other, it may have launched something.
	definite := refusal.Code == codeThrottled || refusal.Kind().IsShortage()
	if isServerFault(err) && !definite {
		return Result{}, err
	}
	return Result{Errors: []Error{refusal}, Refused: true}, nil
}

func isServerFault(err error) bool {
	var response interface{ HTTPStatusCode() int }
	return !errors.As(err, &response) || response.HTTPStatusCode() < http.StatusBadRequest || response.HTTPStatusCode() >= http.StatusInternalServerError
}

func (r Request) input() *ec2.CreateFleetInput {
	in := &ec2.CreateFleetInput{
		Type:                        ec2types.FleetTypeInstant,
		ClientToken:                 &r.Token,
		LaunchTemplateConfigs:       r.templateConfigs(),
		TargetCapacitySpecification: &ec2types.TargetCapacitySpecificationRequest{TotalTargetCapacity: &r.Count},
	}
	if r.Context != "" {
		in.Context = &r.Context
	}
	switch {
	case r.CapacityType == v1.CapacitySpot:
		in.TargetCapacitySpecification.DefaultTargetCapacityType = ec2types.DefaultTargetCapacityTypeSpot
		in.SpotOptions = &ec2types.SpotOptionsRequest{AllocationStrategy: ec2types.SpotAllocationStrategyPriceCapacityOptimized}
	case r.ReservationKind == catalog.ReservationBlock:
		in.TargetCapacitySpecification.DefaultTargetCapacityType = ec2types.DefaultTargetCapacityTypeCapacityBlock
	case r.ReservationKind == catalog.ReservationInterruptible:
		in.TargetCapacitySpecification.DefaultTargetCapacityType = ec2types.DefaultTargetCapacityTypeReservedCapacity
		in.ReservedCapacityOptions = &ec2types.ReservedCapacityOptionsRequest{
			ReservationTypes: []ec2types.FleetReservationType{ec2types.FleetReservationTypeInterruptibleCapacityReservation},
		}
	default:
		// By our order rather than lowest-price, because EC2 knows nothing of the cluster's price adjustments.
		in.TargetCapacitySpecification.DefaultTargetCapacityType = ec2types.DefaultTargetCapacityTypeOnDemand
		in.OnDemandOptions = &ec2types.OnDemandOptionsRequest{AllocationStrategy: ec2types.FleetOnDemandAllocationStrategyPrioritized}
	}
	for _, resource := range []ec2types.ResourceType{
		ec2types.ResourceTypeFleet, ec2types.ResourceTypeInstance, ec2types.ResourceTypeVolume, ec2types.ResourceTypeNetworkInterface,
	} {
		in.TagSpecifications = append(in.TagSpecifications, ec2types.TagSpecification{ResourceType: resource, Tags: aws.EC2Tags(r.Tags)})
	}
	return in
}

func (r Request) templateConfigs() []ec2types.FleetLaunchTemplateConfigRequest {
	var configs []ec2types.FleetLaunchTemplateConfigRequest
	position := map[string]int{}
	for rank, o := range r.Options {
		at, ok := position[o.Template]
		if !ok {
			at = len(configs)
			position[o.Template] = at
			configs = append(configs, ec2types.FleetLaunchTemplateConfigRequest{
				LaunchTemplateSpecification: &ec2types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: &o.Template, Version: new("1")},
			})
		}
		// The subnet implies the zone, but errors echo the zone only if it was sent.
		override := ec2types.FleetLaunchTemplateOverridesRequest{
			InstanceType: ec2types.InstanceType(o.Type), AvailabilityZone: &o.Zone, SubnetId: &o.SubnetID, ImageId: &o.ImageID,
		}
		if r.CapacityType != v1.CapacitySpot && r.ReservationKind == "" {
			override.Priority = new(float64(rank))
		}
		configs[at].Overrides = append(configs[at].Overrides, override)
	}
	return configs
}

func (r Request) parseResult(out *ec2.CreateFleetOutput) Result {
	var result Result
	for _, group := range out.Instances {
		used := optionFromResponse(group.LaunchTemplateAndOverrides)
		if group.InstanceType != "" {
			used.Type = string(group.InstanceType)
		}
		if matches := r.Matching(used); len(matches) > 0 {
			used = matches[0]
		}
		for _, id := range group.InstanceIds {
			result.Instances = append(result.Instances, instances.Instance{
				ID: id, State: ec2types.InstanceStateNamePending, Type: used.Type, Zone: used.Zone, CapacityType: r.CapacityType,
				ImageID: used.ImageID, SubnetID: used.SubnetID, ReservationID: used.ReservationID, Tags: r.Tags,
			})
		}
	}
	for _, e := range out.Errors {
		result.Errors = append(result.Errors, Error{
			Code: awssdk.ToString(e.ErrorCode), Message: awssdk.ToString(e.ErrorMessage), Option: optionFromResponse(e.LaunchTemplateAndOverrides),
		})
	}
	return result
}

func optionFromResponse(in *ec2types.LaunchTemplateAndOverridesResponse) Option {
	if in == nil || in.Overrides == nil {
		return Option{}
	}
	return Option{
		Type: string(in.Overrides.InstanceType), Zone: awssdk.ToString(in.Overrides.AvailabilityZone), SubnetID: awssdk.ToString(in.Overrides.SubnetId),
	}
}

// Matching returns the request's options that agree with the fields that EC2 echoed in a result or an error. If EC2
// echoed none, all options agree.
func (r Request) Matching(echo Option) []Option {
	agrees := func(echoed, sent string) bool { return echoed == "" || echoed == sent }
	var matches []Option
	for _, o := range r.Options {
		// An echoed subnet settles the zone, which EC2 sometimes spells as an ID.
		zoneAgrees := echo.SubnetID != "" || agrees(echo.Zone, o.Zone)
		if agrees(echo.Type, o.Type) && agrees(echo.SubnetID, o.SubnetID) && zoneAgrees {
			matches = append(matches, o)
		}
	}
	return matches
}
