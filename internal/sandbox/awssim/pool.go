package awssim

import (
	"cmp"
	"math"
	"strings"
)

// unranked sorts after every price and priority.
const unranked = math.MaxFloat64

// capacityPool is one override of a fleet: a type in a zone, with the template to launch it from.
type capacityPool struct {
	template       *LaunchTemplate
	version        int
	data, override *params
	userData       string

	shape  *instanceType
	subnet *Subnet
	// tags are those of its instances.
	tags                   map[string]string
	spot                   bool
	weight, priority, rank float64
	// maxPrice is the override's cap on the spot price.
	maxPrice float64
	// market is marketBlock or marketInterruptible if the fleet asks for such a reservation, and otherwise empty.
	market string

	// prototype is what all its instances share, once the configuration has been checked.
	prototype *Instance
	group     *placementGroup
	launched  []string
	// err is why the pool launches no more.
	err *apiError
	// misconfigured says that err is a mistake in the request, not a lack of capacity.
	misconfigured bool
}

func (p *capacityPool) lifecycle() string {
	if p.spot {
		return "spot"
	}
	return cmp.Or(p.market, "on-demand")
}

// setting returns a field of the override, or else of the launch template.
func (p *capacityPool) setting(name string) *params {
	return cmp.Or(p.override.at(name), p.data.at(name))
}

func (p *capacityPool) placement(field string) string {
	return cmp.Or(p.override.str("Placement", field), p.data.str("Placement", field))
}

func (p *capacityPool) tenancy() string { return cmp.Or(p.placement("Tenancy"), "default") }

// parsePools reads a fleet's configurations. Its errors fail the whole call.
func (c *Cloud) parsePools(r *request) ([]*capacityPool, *apiError) {
	var pools []*capacityPool
	seen := map[string]bool{}
	for _, config := range r.list("LaunchTemplateConfigs") {
		base, err := c.basePool(r, config.at("LaunchTemplateSpecification"))
		if err != nil {
			return nil, err
		}
		overrides := config.list("Overrides")
		if len(overrides) == 0 {
			overrides = []*params{nil}
		}
		for _, o := range overrides {
			p := *base
			if err := c.applyOverride(&p, o); err != nil {
				return nil, err
			}
			key := p.shape.Name + " in " + p.subnet.Zone
			if seen[key] {
				return nil, fail("InvalidFleetConfig", "The fleet configuration contains duplicate instance pools: %s.", key)
			}
			seen[key] = true
			pools = append(pools, &p)
		}
	}
	if len(pools) > cmp.Or(c.cfg.Behavior.MaxOverrides, defaultMaxOverrides) {
		return nil, fail("InvalidInput", "The request is too large.")
	}
	return pools, nil
}

func (c *Cloud) basePool(r *request, spec *params) (*capacityPool, *apiError) {
	t, err := c.findTemplate(spec)
	switch {
	case err != nil:
		return nil, err
	case c.now.Sub(t.createdAt) < c.cfg.Behavior.TemplateLag:
		return nil, templateNotFound(spec)
	case !spec.has("Version"):
		return nil, fail("MissingParameter", "The request must contain a launch template version.")
	case c.cfg.Behavior.NoOverrideExtensions && spec.has("LaunchTemplateSpecificationUserData"):
		return nil, fail("UnknownParameter", "The parameter LaunchTemplateSpecificationUserData is not recognized")
	}
	n, err := t.version(spec.str("Version"))
	if err != nil {
		return nil, err
	}
	data := t.versions[n-1]
	return &capacityPool{
		template: t, version: n, data: data,
		userData: cmp.Or(spec.str("LaunchTemplateSpecificationUserData"), data.str("UserData")),
		tags:     cloneTags(data.tagsFor("instance"), r.tagsFor("instance")),
		spot:     r.capacityType() == "spot", market: r.market(),
	}, nil
}

func (c *Cloud) applyOverride(p *capacityPool, o *params) *apiError {
	p.override = o
	p.weight = 1
	if weight := o.floatOr("WeightedCapacity", 0); weight > 0 {
		p.weight = weight
	}
	p.priority = o.floatOr("Priority", unranked)
	p.maxPrice = o.floatOr("MaxPrice", unranked)
	for _, field := range []string{"BlockDeviceMapping", "IamInstanceProfile", "KeyName", "MetadataOptions"} {
		if c.cfg.Behavior.NoOverrideExtensions && o.has(field) {
			return fail("UnknownParameter", "The parameter %s is not recognized", field)
		}
	}
	name := p.setting("InstanceType").str()
	p.shape = c.catalog.byName[name]
	if p.shape == nil {
		return fail("InvalidFleetConfig", "The instance type '%s' is not valid.", name)
	}
	return c.chooseSubnet(p)
}

func (c *Cloud) chooseSubnet(p *capacityPool) *apiError {
	o := p.override
	id := cmp.Or(o.str("SubnetId"), p.data.str("NetworkInterface", "1", "SubnetId"))
	zone := cmp.Or(o.str("AvailabilityZone"), o.str("AvailabilityZoneId"))
	p.subnet = c.subnets[id]
	if id == "" {
		p.subnet = c.subnetIn(zone)
	}
	namesZoneTwice := o.has("AvailabilityZone") && o.has("AvailabilityZoneId")
	switch {
	case strings.Contains(id, ",") || namesZoneTwice:
		return fail("InvalidParameterCombination", "An override takes one subnet and one Availability Zone.")
	case p.subnet == nil && id == "":
		return fail("InvalidParameterValue", "Invalid availability zone: [%s]", zone)
	case p.subnet == nil:
		return fail("InvalidSubnetID.NotFound", "The subnet ID '%s' does not exist", id)
	case zone != "" && zone != p.subnet.Zone && zone != zoneID(p.subnet.Zone):
		return fail("InvalidParameterValue", "Value (%s) for parameter availabilityZone is invalid. Subnet '%s' is in the availability zone %s", zone, id, p.subnet.Zone)
	}
	return nil
}
