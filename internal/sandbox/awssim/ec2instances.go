package awssim

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// terminatedRetention is how long a terminated instance can still be described.
const terminatedRetention = time.Hour

func (c *Cloud) visible(i *Instance) bool {
	return i != nil && !c.now.Before(i.visibleAt) && !c.expired(i)
}

func (c *Cloud) expired(i *Instance) bool {
	return i.State == Terminated && c.now.Sub(i.endedAt) >= terminatedRetention
}

func (c *Cloud) visibleInstances() []*Instance {
	maps.DeleteFunc(c.instances, func(_ string, i *Instance) bool { return c.expired(i) })
	return slices.DeleteFunc(sortedValues(c.instances), func(i *Instance) bool { return !c.visible(i) })
}

func (c *Cloud) describeInstances(r *request) (markup, *apiError) {
	ids := r.strs("InstanceId")
	inFailedZone := func(id string) bool {
		return c.instances[id] != nil && slices.Contains(c.failedZones, c.instances[id].Zone)
	}
	needsFailedZone := len(ids) == 0 || slices.ContainsFunc(ids, inFailedZone)
	if len(c.failedZones) > 0 && needsFailedZone {
		return "", fail("Unavailable", "The service is unavailable. Please try again shortly.").withStatus(http.StatusServiceUnavailable)
	}
	id := func(i *Instance) string { return i.ID }
	l := listing[*Instance]{
		set: "reservationSet", idParam: "InstanceId", notFound: "InvalidInstanceID.NotFound", id: id, minPage: 5, maxPage: 1000,
		fields: map[string]func(*Instance) string{
			"instance-id":              id,
			"instance-state-name":      func(i *Instance) string { return string(i.State) },
			"instance-type":            func(i *Instance) string { return i.Type },
			"availability-zone":        func(i *Instance) string { return i.Zone },
			"subnet-id":                func(i *Instance) string { return i.SubnetID },
			"image-id":                 func(i *Instance) string { return i.Image.ID },
			"client-token":             func(i *Instance) string { return i.ClientToken },
			"private-dns-name":         func(i *Instance) string { return i.PrivateDNSName },
			"iam-instance-profile.arn": func(i *Instance) string { return i.profileARN },
		},
		tags: func(i *Instance) map[string]string { return i.Tags },
		render: func(i *Instance) markup {
			return join(text("reservationId", "r"+i.ID[1:]), text("ownerId", c.account), el("instancesSet", el("item", i.render())))
		},
	}
	return l.describe(c, r, c.visibleInstances())
}

func (s State) render(name string) markup {
	// EC2 numbers the states in this order, in steps of 16.
	code := slices.Index([]State{Pending, Running, ShuttingDown, Terminated, Stopping, Stopped}, s) * 16
	return el(name, scalar("code", code), text("name", string(s)))
}

func (i *Instance) render() markup {
	return join(
		text("instanceId", i.ID), text("imageId", i.Image.ID), text("instanceType", i.Type), i.State.render("instanceState"),
		text("architecture", ec2Arch(i.Shape.Arch)), timestamp("launchTime", i.LaunchedAt), text("clientToken", i.ClientToken),
		el("placement", text("availabilityZone", i.Zone), text("availabilityZoneId", i.ZoneID), text("tenancy", i.Tenancy),
			text("groupName", i.PlacementGroup), when(i.Partition > 0, scalar("partitionNumber", i.Partition))),
		when(i.Spot, text("instanceLifecycle", "spot")), when(i.market != "", text("instanceLifecycle", i.market)),
		text("capacityReservationId", i.ReservationID),
		when(i.StateReason != "", el("stateReason", text("code", i.StateReason), text("message", i.StateReason+": "+stateReasonMessage(i.StateReason)))),
		when(i.State != Terminated, i.renderAttachments()), tagSet(i.Tags),
	)
}

// renderAttachments renders what a terminated instance no longer shows.
func (i *Instance) renderAttachments() markup {
	groups := set("groupSet", i.SecurityGroups, func(id string) markup { return text("groupId", id) })
	return join(
		text("privateDnsName", i.PrivateDNSName), text("privateIpAddress", i.PrivateIP), text("ipv6Address", i.IPv6),
		text("subnetId", i.SubnetID), text("vpcId", vpcID), groups,
		when(i.profileARN != "", el("iamInstanceProfile", text("arn", i.profileARN))),
		set("blockDeviceMapping", i.Disks, func(d Disk) markup {
			return text("deviceName", d.Device) + el("ebs", text("volumeId", d.VolumeID), scalar("deleteOnTermination", !d.Retained))
		}),
		el("networkInterfaceSet", el("item", text("networkInterfaceId", i.InterfaceID), el("attachment", scalar("deviceIndex", 0)), groups)),
	)
}

func stateReasonMessage(reason string) string {
	switch reason {
	case "Client.UserInitiatedShutdown":
		return "User initiated shutdown"
	case "Client.VolumeLimitExceeded":
		return "Volume limit exceeded"
	case "Server.SpotInstanceTermination":
		return "Spot instance termination"
	}
	return "Client error on launch"
}

// terminateInstances terminates nothing if any ID is unknown. A protected instance fails
// the call and spares its own zone, while instances in other zones still end.
func (c *Cloud) terminateInstances(r *request) (markup, *apiError) {
	targets, err := c.terminationTargets(r)
	if err != nil {
		return "", err
	}
	spared := map[string]bool{}
	for _, i := range targets {
		if i.Protected {
			spared[i.Zone] = true
			err = fail("OperationNotPermitted", "The instance '%s' may not be terminated. Modify its 'disableApiTermination' instance attribute and try again.", i.ID)
		}
	}
	var items []markup
	for _, i := range targets {
		before := i.State
		if !spared[i.Zone] {
			c.terminate(i, "Client.UserInitiatedShutdown")
		}
		items = append(items, el("item", text("instanceId", i.ID), i.State.render("currentState"), before.render("previousState")))
	}
	return el("instancesSet", items...), err
}

func (c *Cloud) terminationTargets(r *request) ([]*Instance, *apiError) {
	ids := r.strs("InstanceId")
	if len(ids) == 0 || len(ids) > maxBatch {
		return nil, fail("InvalidParameterCombination", "The request must name 1 to %d instances", maxBatch)
	}
	var targets []*Instance
	var needs []access
	var missing []string
	for _, id := range ids {
		i := c.instances[id]
		if !c.visible(i) {
			missing = append(missing, id)
			continue
		}
		targets = append(targets, i)
		needs = append(needs, c.ec2Access("instance", id, i.Tags))
	}
	if len(missing) > 0 {
		return nil, fail("InvalidInstanceID.NotFound", "The instance IDs '%s' do not exist", strings.Join(missing, ", "))
	}
	return targets, c.authorize(r, needs...)
}
