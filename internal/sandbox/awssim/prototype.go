package awssim

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// buildPrototype sets p.prototype, the instance that each launch from the pool copies.
// Like EC2, it reports the mistakes in a launch template only at this point.
func (c *Cloud) buildPrototype(r *request, p *capacityPool) *apiError {
	i := &Instance{
		Type: p.shape.Name, Shape: &p.shape.Shape, Spot: p.spot, Tenancy: p.tenancy(), TemplateID: p.template.ID,
		Zone: p.subnet.Zone, ZoneID: zoneID(p.subnet.Zone), SubnetID: p.subnet.ID, Protected: p.data.flag("DisableApiTermination"),
		template:           p.data,
		avoidsReservations: p.data.str("CapacityReservationSpecification", "CapacityReservationPreference") == "none",
	}
	for _, step := range []func(*capacityPool, *Instance) *apiError{
		c.checkSold, c.configureImage, configureDisks, c.configureNetwork, c.configureProfile, configureMetadata, c.configurePlacement,
	} {
		if err := step(p, i); err != nil {
			return err
		}
	}
	if err := c.authorize(r, c.launchAccesses(r, p, i)...); err != nil {
		return err
	}
	p.prototype = i
	return c.ensureSpotRole(r, p)
}

func (c *Cloud) checkSold(p *capacityPool, i *Instance) *apiError {
	switch {
	case matchesAnyGlob(c.withdrawn, i.Type+" "+i.Zone):
		return fail("Unsupported", "Your requested instance type (%s) is not supported in your requested Availability Zone (%s).", i.Type, i.Zone)
	case p.spot && !p.shape.Spot:
		return fail("InvalidFleetConfiguration", "Instance type %s is not sold as spot.", i.Type)
	case !p.spot && len(p.data.tagsFor("spot-instances-request")) > 0:
		return fail("InvalidParameterValue", "'spot-instances-request' is not a valid taggable resource type for this operation.")
	}
	return checkTags(nil, p.tags)
}

func (c *Cloud) configureImage(p *capacityPool, i *Instance) (err *apiError) {
	id := p.setting("ImageId").str()
	if name, ok := strings.CutPrefix(id, "resolve:ssm:"); ok {
		id = c.params[name]
	}
	img := c.images[id]
	switch {
	case !strings.HasPrefix(id, "ami-"):
		return fail("InvalidAMIID.Malformed", "The image ID '%s' is not valid. The expected format is ami-xxxxxxxx or ami-xxxxxxxxxxxxxxxxx.", id)
	case img == nil:
		return fail("InvalidAMIID.NotFound", "The image id '[%s]' does not exist", id)
	case img.Arch != p.shape.Arch:
		return fail("InvalidParameterValue", "The architecture '%s' of the specified instance type does not match the architecture '%s' of the specified AMI.", ec2Arch(p.shape.Arch), ec2Arch(img.Arch))
	}
	i.Image = *img
	i.UserData, err = decodeUserData(p.userData)
	return err
}

func configureDisks(p *capacityPool, i *Instance) *apiError {
	i.Disks = i.Image.disks()
	for _, m := range slices.Concat(p.data.list("BlockDeviceMapping"), p.override.list("BlockDeviceMapping")) {
		ebs := m.at("Ebs")
		device := m.str("DeviceName")
		if ebs == nil {
			continue
		}
		at := slices.IndexFunc(i.Disks, func(d Disk) bool { return d.Device == device })
		if at < 0 {
			at = len(i.Disks)
			i.Disks = append(i.Disks, Disk{Device: device, Type: "gp2"})
		}
		d := &i.Disks[at]
		d.SizeGiB = cmp.Or(int64(ebs.num("VolumeSize")), d.SizeGiB)
		d.Type = cmp.Or(ebs.str("VolumeType"), d.Type)
		d.Retained = ebs.str("DeleteOnTermination") == "false"
		if d.SizeGiB == 0 && !ebs.has("SnapshotId") {
			return fail("InvalidBlockDeviceMapping", "The mapping of %s needs a size or a snapshot.", device)
		}
	}
	for at, snapshot := range i.Image.disks() {
		if size := i.Disks[at].SizeGiB; size < snapshot.SizeGiB {
			return fail("InvalidBlockDeviceMapping", "Volume of size %dGB is smaller than the snapshot of %s, expect size >= %dGB", size, snapshot.Device, snapshot.SizeGiB)
		}
	}
	return nil
}

func (c *Cloud) configureNetwork(p *capacityPool, i *Instance) *apiError {
	interfaces := p.data.list("NetworkInterface")
	i.SecurityGroups = p.data.strs("SecurityGroupId")
	if len(interfaces) > 0 {
		if len(i.SecurityGroups) > 0 {
			return fail("InvalidParameterCombination", "Network interfaces and an instance-level security groups may not be specified on the same request")
		}
		i.SecurityGroups = interfaces[0].strs("SecurityGroupId")
		i.PublicIP = interfaces[0].flag("AssociatePublicIpAddress")
	}
	if len(i.SecurityGroups) == 0 {
		i.SecurityGroups = []string{fixedID("sg", "default")}
	}
	for _, id := range i.SecurityGroups {
		if c.groups[id] == nil {
			return fail("InvalidGroup.NotFound", "The security group '%s' does not exist in VPC '%s'", id, vpcID)
		}
	}
	return configureInterfaces(interfaces, i)
}

func configureInterfaces(interfaces []*params, i *Instance) *apiError {
	for _, n := range interfaces {
		if strings.HasPrefix(n.str("InterfaceType"), "efa") {
			i.EFAInterfaces++
		}
		switch {
		case len(interfaces) > 1 && n.flag("AssociatePublicIpAddress"):
			return fail("InvalidParameterCombination", "The associatePublicIPAddress parameter cannot be specified when launching with multiple network interfaces.")
		case int64(i.EFAInterfaces) > i.Shape.EFAInterfaces, int64(n.num("NetworkCardIndex")) >= max(1, i.Shape.NetworkCards):
			return fail("InvalidFleetConfiguration", "Instance type %s does not support the template's network interfaces.", i.Type)
		}
	}
	return nil
}

func (c *Cloud) configureProfile(p *capacityPool, i *Instance) *apiError {
	spec := p.setting("IamInstanceProfile")
	if spec == nil {
		return nil
	}
	field, value := "name", spec.str("Name")
	name := value
	if name == "" {
		field, value = "arn", spec.str("Arn")
		name = path.Base(value)
	}
	profile := c.profiles[name]
	if profile == nil || c.now.Sub(profile.createdAt) < c.cfg.Behavior.ProfileLag {
		return fail("InvalidParameterValue", "Value (%s) for parameter iamInstanceProfile.%s is invalid. Invalid IAM Instance Profile %s", value, field, field)
	}
	i.Profile = name
	i.profileARN = profile.arn
	i.Role = profile.Role
	i.MayJoin = c.roles[profile.Role]
	return nil
}

func configureMetadata(p *capacityPool, i *Instance) *apiError {
	i.MetadataOptions = map[string]string{}
	if options := p.setting("MetadataOptions"); options != nil {
		for name, option := range options.fields {
			i.MetadataOptions[name] = option.value
		}
	}
	for _, key := range sortedKeys(p.tags) {
		if i.MetadataOptions["InstanceMetadataTags"] == "enabled" && strings.ContainsAny(key, "/ ") {
			return fail("InvalidParameterValue", "'%s' is not a valid tag key. Tag keys must match pattern ([0-9a-zA-Z\\-_+=,.@:]{1,255})", key)
		}
	}
	return nil
}

func (c *Cloud) configurePlacement(p *capacityPool, i *Instance) (err *apiError) {
	p.group, err = c.placementOf(p)
	if p.group != nil {
		i.PlacementGroup = p.group.name
	}
	return err
}

// launchAccesses returns everything that IAM checks when a fleet launches from a pool.
func (c *Cloud) launchAccesses(r *request, p *capacityPool, i *Instance) []access {
	used := []access{
		{resource: "arn:aws:ec2:" + Region + "::image/" + i.Image.ID},
		c.ec2Access("subnet", i.SubnetID, p.subnet.Tags),
		c.ec2Access("launch-template", p.template.ID, p.template.Tags),
	}
	needs := slices.Concat(used, c.createAccesses("CreateFleet", "instance", p.tags))
	for _, id := range i.SecurityGroups {
		used = append(used, c.ec2Access("security-group", id, c.groups[id].tags))
	}
	if id := p.data.str("CapacityReservationSpecification", "CapacityReservationTarget", "CapacityReservationId"); id != "" {
		used = append(used, c.ec2Access("capacity-reservation", id, nil))
	}
	if i.PlacementGroup != "" {
		used = append(used, c.ec2Access("placement-group", i.PlacementGroup, nil))
	}
	if key := p.setting("KeyName").str(); key != "" {
		used = append(used, c.ec2Access("key-pair", key, nil))
	}
	for _, a := range used {
		a.action = "ec2:RunInstances"
		needs = append(needs, a)
	}
	needs = slices.Concat(needs, c.createAccesses("RunInstances", "instance", p.tags),
		c.createAccesses("RunInstances", "volume", p.tagsFor(r, "volume")),
		c.createAccesses("RunInstances", "network-interface", p.tagsFor(r, "network-interface")))
	if p.spot {
		needs = append(needs, c.createAccesses("RunInstances", "spot-instances-request", p.tagsFor(r, "spot-instances-request"))...)
	}
	if i.Role != "" {
		needs = append(needs, c.passRoleAccess(i.Role))
	}
	return needs
}

func (p *capacityPool) tagsFor(r *request, kind string) map[string]string {
	return cloneTags(p.data.tagsFor(kind), r.tagsFor(kind))
}

// ensureSpotRole creates the service-linked role on an account's first spot launch, if the caller may.
func (c *Cloud) ensureSpotRole(r *request, p *capacityPool) *apiError {
	if !p.spot || !c.cfg.Behavior.NoSpotRole {
		return nil
	}
	if !c.allows(r, &access{
		action: "iam:CreateServiceLinkedRole", resource: c.arn("iam", "role/aws-service-role/spot.amazonaws.com/AWSServiceRoleForEC2Spot"),
		context: map[string]string{"iam:AWSServiceName": "spot.amazonaws.com"},
	}) {
		return fail("AuthFailure.ServiceLinkedRoleCreationNotPermitted", "The provided credentials do not have permission to create the service-linked role for EC2 Spot Instances.")
	}
	c.cfg.Behavior.NoSpotRole = false
	return nil
}
