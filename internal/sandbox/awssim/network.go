package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"strings"
)

const (
	vpcID = "vpc-0a1b2c3d4e5f60718"
	// subnetAddresses is a /20 less the five addresses that AWS keeps.
	subnetAddresses = 4096 - 5
)

// Zones returns the region's zones.
func Zones() []string { return []string{Region + "a", Region + "b", Region + "c"} }

// zoneID returns a zone's ID. As in a real account, the numbers are not in the order of the zones' letters.
func zoneID(zone string) string {
	return map[string]string{Region + "a": "use1-az6", Region + "b": "use1-az1", Region + "c": "use1-az2"}[zone]
}

// Subnet is a subnet of the cluster's VPC.
type Subnet struct {
	ID   string
	Zone string
	Tags map[string]string
	// Free is how many addresses are left. Each instance takes one.
	Free int

	// index picks the subnet's /20, and issued counts the addresses that it has ever handed out.
	index, issued int
	// reportedFree is Free as EC2 reports it, which lags.
	reportedFree int
}

// AddSubnet creates a subnet, or replaces the one with that ID. It returns the ID.
func (c *Cloud) AddSubnet(s Subnet) string {
	defer c.lock()()
	s.ID = cmp.Or(s.ID, c.newID("subnet"))
	s.Zone = cmp.Or(s.Zone, Zones()[0])
	s.Tags = cloneTags(s.Tags)
	s.reportedFree = s.Free
	s.index = len(c.subnets)
	if old, ok := c.subnets[s.ID]; ok {
		s.index = old.index
		s.issued = old.issued
	}
	c.subnets[s.ID] = &s
	return s.ID
}

// Subnets lists the subnets.
func (c *Cloud) Subnets() []Subnet {
	defer c.lock()()
	return each(sortedValues(c.subnets), func(s *Subnet) Subnet {
		copied := *s
		copied.Tags = maps.Clone(s.Tags)
		return copied
	})
}

func (s *Subnet) address(n int) netip.Addr {
	offset := s.index*4096 + n
	return netip.AddrFrom4([4]byte{10, byte(offset >> 16), byte(offset >> 8), byte(offset)})
}

// takeAddress hands out addresses round-robin, so that a new node does not get the name of one that has just left.
func (c *Cloud) takeAddress(s *Subnet) string {
	for {
		// AWS keeps the first four addresses.
		ip := s.address(4 + s.issued%subnetAddresses).String()
		s.issued++
		if !c.addresses[ip] {
			c.addresses[ip] = true
			c.changeFree(&s.Free, &s.reportedFree, -1)
			return ip
		}
	}
}

// changeFree changes a free count at once, and the copy that EC2 reports after Behavior.ReadLag.
func (c *Cloud) changeFree(actual, reported *int, by int) {
	*actual += by
	c.after(c.cfg.Behavior.ReadLag, func() { *reported += by })
}

type securityGroup struct {
	id, name string
	tags     map[string]string
}

// AddSecurityGroup creates a security group, or replaces the one with that name. It returns the ID.
func (c *Cloud) AddSecurityGroup(name string, tags map[string]string) string {
	defer c.lock()()
	g := &securityGroup{id: fixedID("sg", name), name: name, tags: cloneTags(tags)}
	c.groups[g.id] = g
	return g.id
}

// seedNetwork runs before the account is shared, and without the lock.
func (c *Cloud) seedNetwork() {
	for _, zone := range Zones() {
		name := ClusterName + "-" + zone
		c.AddSubnet(Subnet{
			ID: fixedID("subnet", name), Zone: zone, Free: subnetAddresses,
			Tags: map[string]string{"Name": name, DiscoveryTag: ClusterName},
		})
	}
	c.AddSecurityGroup("default", nil)
	c.AddSecurityGroup(ClusterName, map[string]string{
		"Name": ClusterName, DiscoveryTag: ClusterName, "kubernetes.io/cluster/" + ClusterName: "owned",
	})
}

func (c *Cloud) ipv6() bool { return strings.Contains(c.cfg.ServiceCIDR, ":") }

func (c *Cloud) describeSubnets(r *request) (markup, *apiError) {
	id := func(s *Subnet) string { return s.ID }
	l := listing[*Subnet]{
		set: "subnetSet", idParam: "SubnetId", notFound: "InvalidSubnetID.NotFound", id: id, minPage: 5, maxPage: 1000,
		fields: map[string]func(*Subnet) string{
			"subnet-id":            id,
			"availability-zone":    func(s *Subnet) string { return s.Zone },
			"availability-zone-id": func(s *Subnet) string { return zoneID(s.Zone) },
			"vpc-id":               func(*Subnet) string { return vpcID },
			"state":                func(*Subnet) string { return "available" },
		},
		tags: func(s *Subnet) map[string]string { return s.Tags },
		render: func(s *Subnet) markup {
			return join(text("subnetId", s.ID), text("state", "available"), text("vpcId", vpcID), text("ownerId", c.account),
				text("cidrBlock", s.address(0).String()+"/20"), scalar("availableIpAddressCount", s.reportedFree),
				text("availabilityZone", s.Zone), text("availabilityZoneId", zoneID(s.Zone)),
				scalar("mapPublicIpOnLaunch", false), scalar("assignIpv6AddressOnCreation", false), tagSet(s.Tags),
				when(c.ipv6(), el("ipv6CidrBlockAssociationSet", el("item", text("ipv6CidrBlock", fmt.Sprintf("2001:db8:0:%x::/64", s.index))))))
		},
	}
	return l.describe(c, r, sortedValues(c.subnets))
}

func (c *Cloud) describeSecurityGroups(r *request) (markup, *apiError) {
	id := func(g *securityGroup) string { return g.id }
	l := listing[*securityGroup]{
		set: "securityGroupInfo", idParam: "GroupId", notFound: "InvalidGroup.NotFound", id: id, minPage: 5, maxPage: 1000,
		fields: map[string]func(*securityGroup) string{
			"group-id":   id,
			"group-name": func(g *securityGroup) string { return g.name },
			"vpc-id":     func(*securityGroup) string { return vpcID },
		},
		tags: func(g *securityGroup) map[string]string { return g.tags },
		render: func(g *securityGroup) markup {
			return join(text("groupId", g.id), text("groupName", g.name), text("vpcId", vpcID), text("ownerId", c.account), tagSet(g.tags))
		},
	}
	return l.describe(c, r, sortedValues(c.groups))
}

func (c *Cloud) describeZones(r *request) (markup, *apiError) {
	name := func(zone string) string { return zone }
	l := listing[string]{
		set: "availabilityZoneInfo", idParam: "ZoneName", notFound: "InvalidParameterValue", id: name,
		fields: map[string]func(string) string{
			"zone-name": name, "zone-id": zoneID,
			"zone-type": func(string) string { return "availability-zone" },
			"state":     func(string) string { return "available" },
		},
		render: func(zone string) markup {
			return join(text("zoneName", zone), text("zoneId", zoneID(zone)), text("zoneState", "available"),
				text("zoneType", "availability-zone"), text("regionName", Region))
		},
	}
	return l.describe(c, r, Zones())
}

// subnetIn is the subnet that EC2 picks when a launch names only a zone, or not even that.
func (c *Cloud) subnetIn(zone string) *Subnet {
	for _, s := range sortedValues(c.subnets) {
		if zone == "" || s.Zone == zone || zoneID(s.Zone) == zone {
			return s
		}
	}
	return nil
}
