package awssim

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// EC2's limits on a CreateFleet request.
const (
	maxConfigs = 50
	maxTarget  = 10_000
	maxToken   = 64
	// defaultMaxOverrides stands in for a limit that EC2 does not document. Behavior.MaxOverrides replaces it.
	defaultMaxOverrides = 1000
)

const reservedCapacity = "reserved-capacity"

// fleet is the record of a CreateFleet call, kept for its client token.
type fleet struct {
	id, token string
	createdAt time.Time
	request   uint64
	result    markup
}

func (c *Cloud) createFleet(r *request) (markup, *apiError) {
	if err := cmp.Or(checkFleet(r), c.authorize(r, c.createAccesses("CreateFleet", "fleet", r.tagsFor("fleet"))...)); err != nil {
		return "", err
	}
	f := &fleet{token: r.str("ClientToken"), createdAt: c.now, request: r.fingerprint()}
	if old := c.fleets[f.token]; old != nil && c.remembersToken(old) {
		if old.request != f.request {
			return "", fail("IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).")
		}
		return text("fleetId", old.id) + when(!c.cfg.Behavior.ReplayOmitsResult, old.result), nil
	}
	pools, err := c.parsePools(r)
	if err != nil {
		return "", err
	}
	f.id = c.newID("fleet")
	c.launchToTarget(r, f, pools)
	f.result = renderFleet(pools)
	if f.token != "" {
		c.fleets[f.token] = f
	}
	launched := slices.ContainsFunc(pools, func(p *capacityPool) bool { return len(p.launched) > 0 })
	if c.cfg.Behavior.ErrorsAsCallError && !launched {
		return "", pools[0].err
	}
	return text("fleetId", f.id) + f.result, nil
}

func (c *Cloud) remembersToken(f *fleet) bool {
	lifetime := c.cfg.Behavior.TokenLifetime
	return lifetime == 0 || c.now.Sub(f.createdAt) < lifetime
}

// fingerprint is the same for equal parameters in any order.
func (r *request) fingerprint() uint64 {
	pairs := strings.Split(string(r.body), "&")
	slices.Sort(pairs)
	return hash(strings.Join(pairs, "&"))
}

func checkFleet(r *request) *apiError {
	target := r.num("TargetCapacitySpecification", "TotalTargetCapacity")
	configs := len(r.list("LaunchTemplateConfigs"))
	token := r.str("ClientToken")
	switch {
	case r.str("Type") != "instant":
		return fail("InvalidParameterValue", "The sandbox simulates only fleets of type instant; the default type is maintain.")
	case configs == 0 || configs > maxConfigs:
		return fail("InvalidParameterValue", "A fleet takes 1 to %d launch template configurations.", maxConfigs)
	case target < 1 || target > maxTarget:
		return fail("InvalidTargetCapacitySpecification", "TotalTargetCapacity must be from 1 to %d.", maxTarget)
	case len(token) > maxToken || strings.ContainsFunc(token, func(r rune) bool { return r > unicode.MaxASCII }):
		return fail("InvalidParameterValue", "A client token has at most %d ASCII characters.", maxToken)
	case !slices.Contains([]string{"spot", "on-demand", marketBlock, reservedCapacity}, r.capacityType()):
		return fail("InvalidTargetCapacitySpecification", "DefaultTargetCapacityType must be spot, on-demand, capacity-block or reserved-capacity.")
	case (r.capacityType() == reservedCapacity) != r.has("ReservedCapacityOptions"):
		return fail("InvalidParameterCombination", "ReservedCapacityOptions and the capacity type reserved-capacity go together.")
	case r.capacityType() == reservedCapacity && !slices.Equal(r.at("ReservedCapacityOptions").strs("ReservationType"), []string{marketInterruptible}):
		return fail("InvalidParameterValue", "The sandbox simulates reserved-capacity only for interruptible reservations.")
	case !slices.Contains([]string{"", "lowest-price", "price-capacity-optimized", "capacity-optimized", "capacity-optimized-prioritized", "diversified"}, r.str("SpotOptions", "AllocationStrategy")),
		!slices.Contains([]string{"", "lowest-price", "prioritized"}, r.str("OnDemandOptions", "AllocationStrategy")):
		return fail("InvalidParameterValue", "The allocation strategy is not valid.")
	}
	for _, spec := range r.list("TagSpecification") {
		kind := spec.str("ResourceType")
		if !slices.Contains([]string{"fleet", "instance", "volume", "network-interface"}, kind) {
			return fail("InvalidParameterValue", "'%s' is not a valid taggable resource type for this operation.", kind)
		}
		if err := checkTags(nil, spec.tags("Tag")); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) capacityType() string {
	return r.str("TargetCapacitySpecification", "DefaultTargetCapacityType")
}

func (r *request) market() string {
	return map[string]string{marketBlock: marketBlock, reservedCapacity: marketInterruptible}[r.capacityType()]
}

// launchToTarget launches from the pools, best first, until the target is met or all have failed.
func (c *Cloud) launchToTarget(r *request, f *fleet, pools []*capacityPool) {
	strategy := r.str("OnDemandOptions", "AllocationStrategy")
	if r.capacityType() == "spot" {
		strategy = r.str("SpotOptions", "AllocationStrategy")
	}
	c.sortByStrategy(pools, strategy)
	missing := float64(r.num("TargetCapacitySpecification", "TotalTargetCapacity"))
	if r.str("OnDemandOptions", "CapacityReservationOptions", "UsageStrategy") == "use-capacity-reservations-first" {
		for _, p := range pools {
			for missing > 0 && c.hasReservation(p) {
				if !c.launch(r, f, p) {
					break
				}
				missing -= p.weight
			}
		}
	}
	open := slices.Clone(pools)
	for missing > 0 && len(open) > 0 {
		p := open[0]
		if !c.launch(r, f, p) {
			open = open[1:]
			continue
		}
		missing -= p.weight
		if strategy == "diversified" {
			open = append(open[1:], p)
		}
	}
}

func (c *Cloud) hasReservation(p *capacityPool) bool {
	res, _ := c.reservationFor(p)
	return res != nil
}

// sortByStrategy sorts pools in the order in which an allocation strategy tries them.
// Spare capacity is not simulated, so capacity-optimized gets an arbitrary order that never changes.
func (c *Cloud) sortByStrategy(pools []*capacityPool, strategy string) {
	for _, p := range pools {
		switch {
		case strings.HasSuffix(strategy, "prioritized"):
			p.rank = p.priority
		case strategy == "capacity-optimized":
			p.rank = float64(hash(p.shape.Name + p.subnet.Zone))
		case p.shape.price == 0:
			p.rank = unranked
		case p.spot:
			p.rank = c.spotPrice(p.shape, p.subnet.Zone) / p.weight
		default:
			p.rank = p.shape.price / p.weight
		}
	}
	slices.SortStableFunc(pools, func(a, b *capacityPool) int { return cmp.Compare(a.rank, b.rank) })
}

func renderFleet(pools []*capacityPool) markup {
	var instances, errs []markup
	for _, p := range pools {
		if len(p.launched) > 0 {
			instances = append(instances, el("item", p.render(), set("instanceIds", p.launched, escape), text("instanceType", p.shape.Name)))
		}
		if p.err != nil {
			errs = append(errs, p.renderError(p.err))
		}
	}
	if first := pools[0]; len(instances) == 0 && first.misconfigured {
		// EC2 puts this beside a configuration error, where it looks like a shortage.
		errs = slices.Insert(errs, 0, first.renderError(fail("UnfulfillableCapacity", "Unable to fulfill capacity due to your request configuration. Please adjust your request and try again.")))
	}
	return el("errorSet", errs...) + el("fleetInstanceSet", instances...)
}

func (p *capacityPool) renderError(err *apiError) markup {
	return el("item", p.render(), text("errorCode", err.code), el("errorMessage", escape(err.message)))
}

// render echoes the override as it was sent: the zone appears only if the request had it.
func (p *capacityPool) render() markup {
	o := p.override
	return text("lifecycle", p.lifecycle()) + el("launchTemplateAndOverrides",
		el("launchTemplateSpecification", text("launchTemplateId", p.template.ID), scalar("version", p.version)),
		el("overrides", text("instanceType", o.str("InstanceType")), text("subnetId", o.str("SubnetId")), text("imageId", o.str("ImageId")),
			text("availabilityZone", o.str("AvailabilityZone")), text("availabilityZoneId", o.str("AvailabilityZoneId")), text("priority", o.str("Priority"))))
}
