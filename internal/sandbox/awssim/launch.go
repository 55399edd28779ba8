package awssim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Quota caps the vCPUs of a group of families.
type Quota struct {
	// Group is Standard (A, C, D, H, I, M, R, T and Z), G (with VT), or the letters of any other family in capitals, such as P or INF.
	Group string
	// Spot picks the spot quota instead of the on-demand one.
	Spot  bool
	VCPUs int64
}

// Limit imposes a quota, of which there are none at first, and returns a function to lift it.
func (c *Cloud) Limit(q Quota) (lift func()) {
	defer c.lock()()
	return register(c, &c.quotas, &q)
}

func quotaGroup(instanceType string) string {
	letters := instanceType[:strings.IndexFunc(instanceType, func(r rune) bool { return !unicode.IsLetter(r) })]
	switch letters {
	case "a", "c", "d", "h", "i", "im", "is", "m", "r", "t", "z":
		return "Standard"
	case "g", "gr", "vt":
		return "G"
	}
	return strings.ToUpper(letters)
}

// launch tries to start one instance from a pool. After a failure, p.err is set and the pool launches no more.
func (c *Cloud) launch(r *request, f *fleet, p *capacityPool) bool {
	if p.err == nil && p.prototype == nil {
		p.err = c.buildPrototype(r, p)
		p.misconfigured = p.err != nil
	}
	if p.err != nil {
		return false
	}
	res, err := c.reservationFor(p)
	if err == nil {
		err = c.checkCapacity(p, res != nil)
	}
	if err != nil {
		p.err = err
		return false
	}
	i := c.newInstance(r, f, p)
	if res != nil {
		c.occupy(res, i)
	}
	p.launched = append(p.launched, i.ID)
	if at := slices.IndexFunc(c.bootFailures, func(d *BootFailure) bool { return d.covers(p) }); at >= 0 {
		c.terminate(i, c.bootFailures[at].Reason)
		return true
	}
	c.transition(i, Pending, c.cfg.Behavior.StartTime, Running)
	return true
}

func (c *Cloud) checkCapacity(p *capacityPool, reserved bool) *apiError {
	if p.subnet.Free <= 0 {
		return fail("InsufficientFreeAddressesInSubnet", "There are not enough free addresses in subnet '%s' to satisfy the requested number of instances.", p.subnet.ID)
	}
	if err := c.checkPlacement(p.group, p.subnet.Zone); err != nil {
		return err
	}
	if reserved {
		return nil // Prices, quotas and shortages do not apply to capacity that is already reserved.
	}
	if p.spot && p.maxPrice < c.spotPrice(p.shape, p.subnet.Zone) {
		return fail("SpotMaxPriceTooLow", "Your Spot request price is lower than the minimum required Spot request fulfillment price.")
	}
	if err := c.checkQuotas(p); err != nil {
		return err
	}
	return c.checkShortages(p)
}

func (c *Cloud) checkQuotas(p *capacityPool) *apiError {
	for _, q := range c.quotas {
		if q.Spot != p.spot || q.Group != quotaGroup(p.shape.Name) || c.usedVCPUs(q)+p.shape.VCPUs <= q.VCPUs {
			continue
		}
		if q.Spot {
			return fail("MaxSpotInstanceCountExceeded", "Max spot instance count exceeded")
		}
		return fail("VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit of %d allows for the instance bucket that the specified instance type belongs to.", q.VCPUs)
	}
	return nil
}

func (c *Cloud) usedVCPUs(q *Quota) (vcpus int64) {
	for _, i := range c.instances {
		if i.Alive() && i.Spot == q.Spot && quotaGroup(i.Type) == q.Group {
			vcpus += i.Shape.VCPUs
		}
	}
	return vcpus
}

// checkShortages fails if a shortage has run out, and otherwise counts one launch against each that covers the pool.
func (c *Cloud) checkShortages(p *capacityPool) *apiError {
	shortages := slices.DeleteFunc(slices.Clone(c.shortages), func(s *Shortage) bool { return !s.covers(p) })
	for _, s := range shortages {
		if s.Left <= 0 {
			return fail(s.Code, "We currently do not have sufficient %s capacity in the Availability Zone you requested (%s).", p.shape.Name, p.subnet.Zone)
		}
	}
	for _, s := range shortages {
		s.Left--
	}
	return nil
}

func (c *Cloud) newInstance(r *request, f *fleet, p *capacityPool) *Instance {
	c.launched++
	i := p.prototype.snapshot()
	i.ID = c.newID("i")
	i.serial = c.launched
	i.FleetID = f.id
	i.ClientToken = f.token
	i.FleetContext = r.str("Context")
	i.LaunchedAt = c.now
	i.visibleAt = c.now.Add(c.cfg.Behavior.ReadLag)
	i.Tags = cloneTags(p.tags, map[string]string{
		"aws:ec2:fleet-id": f.id, "aws:ec2launchtemplate:id": p.template.ID, "aws:ec2launchtemplate:version": strconv.Itoa(p.version),
	})
	i.PrivateIP = c.takeAddress(p.subnet)
	i.PrivateDNSName = "ip-" + strings.ReplaceAll(i.PrivateIP, ".", "-") + ".ec2.internal"
	if p.data.num("NetworkInterface", "1", "Ipv6AddressCount") > 0 {
		i.IPv6 = fmt.Sprintf("2001:db8:0:%x::%x:%x", p.subnet.index, 1+i.serial>>16, i.serial&0xffff)
	}
	if p.group != nil && p.group.strategy == "partition" {
		named, _ := strconv.Atoi(p.placement("PartitionNumber"))
		i.Partition = cmp.Or(named, 1+i.serial%partitions)
	}
	i.InterfaceID = c.newID("eni")
	c.attachments[i.InterfaceID] = p.tagsFor(r, "network-interface")
	i.Disks = slices.Clone(i.Disks)
	for d := range i.Disks {
		i.Disks[d].VolumeID = c.newID("vol")
		c.attachments[i.Disks[d].VolumeID] = p.tagsFor(r, "volume")
	}
	c.instances[i.ID] = &i
	return &i
}

// release gives back what a terminated instance held.
func (c *Cloud) release(i *Instance) {
	i.endedAt = c.now
	subnet := c.subnets[i.SubnetID]
	c.changeFree(&subnet.Free, &subnet.reportedFree, 1)
	delete(c.addresses, i.PrivateIP)
	delete(c.attachments, i.InterfaceID)
	for _, d := range i.Disks {
		if !d.Retained {
			delete(c.attachments, d.VolumeID)
		}
	}
	if res := c.reservations[i.ReservationID]; res != nil {
		c.changeFree(&res.free, &res.reportedFree, 1)
	}
}
