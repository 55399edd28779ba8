package awssim

import (
	"cmp"
	"slices"
)

// EC2's limits on the instances in one zone of a spread group, and on the partitions of a partition group.
const (
	spreadPerZone = 7
	partitions    = 7
)

type placementGroup struct{ id, name, strategy string }

// AddPlacementGroup creates a group with the strategy cluster, spread or partition, and returns its ID.
func (c *Cloud) AddPlacementGroup(name, strategy string) string {
	defer c.lock()()
	g := &placementGroup{id: fixedID("pg", name), name: name, strategy: strategy}
	c.placements[g.id] = g
	return g.id
}

// placementOf returns the pool's group, or nil if it names none.
func (c *Cloud) placementOf(p *capacityPool) (*placementGroup, *apiError) {
	ref := cmp.Or(p.placement("GroupName"), p.placement("GroupId"))
	g := cmp.Or(c.placements[ref], c.placements[fixedID("pg", ref)])
	switch {
	case ref == "":
		return nil, nil
	case g == nil:
		return nil, fail("InvalidPlacementGroup.Unknown", "The Placement Group '%s' is unknown.", ref)
	case !slices.Contains(p.shape.PlacementStrategies, g.strategy):
		return nil, fail("InvalidFleetConfiguration", "Instance type %s does not support %s placement groups.", p.shape.Name, g.strategy)
	}
	return g, nil
}

// checkPlacement says whether a group takes one more instance in a zone.
func (c *Cloud) checkPlacement(g *placementGroup, zone string) *apiError {
	if g == nil {
		return nil
	}
	here, elsewhere := 0, 0
	for _, i := range c.instances {
		switch {
		case i.PlacementGroup != g.name || !i.Alive():
		case i.Zone == zone:
			here++
		default:
			elsewhere++
		}
	}
	switch {
	case g.strategy == "spread" && here >= spreadPerZone:
		return fail("InsufficientInstanceCapacity", "You've reached the limit of instances in this spread placement group.")
	case g.strategy == "cluster" && elsewhere > 0:
		return fail("InvalidParameterValue", "The placement group '%s' is in use in another Availability Zone.", g.name)
	}
	return nil
}

func (c *Cloud) describePlacementGroups(r *request) (markup, *apiError) {
	groups := slices.DeleteFunc(sortedValues(c.placements), func(g *placementGroup) bool {
		return r.has("GroupId") && !slices.Contains(r.strs("GroupId"), g.id)
	})
	if len(groups) < len(r.strs("GroupId")) {
		return "", fail("InvalidPlacementGroup.Unknown", "The placement group is unknown.")
	}
	name := func(g *placementGroup) string { return g.name }
	l := listing[*placementGroup]{
		set: "placementGroupSet", idParam: "GroupName", notFound: "InvalidPlacementGroup.Unknown", id: name,
		fields: map[string]func(*placementGroup) string{"group-name": name, "state": func(*placementGroup) string { return "available" }},
		render: func(g *placementGroup) markup {
			return join(text("groupId", g.id), text("groupName", g.name), text("strategy", g.strategy), text("state", "available"),
				when(g.strategy == "partition", scalar("partitionCount", partitions)))
		},
	}
	return l.describe(c, r, groups)
}
