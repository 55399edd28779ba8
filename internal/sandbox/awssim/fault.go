package awssim

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
)

// FaultKind is a way for a call to go wrong.
type FaultKind string

// The kinds of Fault.
const (
	// ServerError answers 500 and has no effect.
	ServerError FaultKind = "server-error"
	// Throttled answers as the service does when a bucket is empty.
	Throttled FaultKind = "throttled"
	// LostReply lets the call take effect, then drops the connection.
	LostReply FaultKind = "lost-reply"
	// Denied answers as the service does when IAM refuses.
	Denied FaultKind = "denied"
	// Rejected answers 400 with the fault's Code.
	Rejected FaultKind = "rejected"
)

// Fault makes calls fail. The SDK retries some kinds, and each attempt is a call.
type Fault struct {
	Kind FaultKind
	// Action is such as ec2:CreateFleet or ec2:Describe*. Empty is every action.
	Action string
	// Mentions narrows the fault to requests that contain this text, such as a pool's name.
	Mentions string
	// Rate is the share of those calls that fail. Zero is all of them.
	Rate float64
	// Times ends the fault after that many failures. Zero is never.
	Times int
	// Code replaces the error code that the kind would give.
	Code string

	hits int
}

// Inject starts a fault and returns a function to end it.
func (c *Cloud) Inject(f Fault) (lift func()) {
	defer c.lock()()
	f.Action = cmp.Or(f.Action, "*")
	return register(c, &c.faults, &f)
}

// applyFaults applies the first fault that hits a call. With lost, the call must take effect and get no reply.
func (c *Cloud) applyFaults(r *request) (lost bool, err *apiError) {
	for _, f := range c.faults {
		if !f.covers(r) {
			continue
		}
		if f.Rate > 0 && c.random.Float64() >= f.Rate {
			continue
		}
		f.hits++
		r.faulted = true
		switch f.Kind {
		case LostReply:
			return true, nil
		case Throttled:
			err = throttled(r)
		case Denied:
			err = c.denied(r, r.action(), "*")
		case Rejected:
			err = fail("InvalidRequest", "The request was rejected.")
		default:
			err = fail("InternalError", "An internal error has occurred.").withStatus(http.StatusInternalServerError)
		}
		err.code = cmp.Or(f.Code, err.code)
		return false, err
	}
	return false, nil
}

func (f *Fault) covers(r *request) bool {
	exhausted := f.Times > 0 && f.hits >= f.Times
	if exhausted || !matchesGlob(f.Action, r.action()) {
		return false
	}
	return bytes.Contains(r.body, []byte(f.Mentions)) || bytes.Contains(r.body, []byte(url.QueryEscape(f.Mentions)))
}

// Launches selects instances as they are launched. An empty field selects all.
type Launches struct {
	// Type may have wildcards, as in m5.*.
	Type string
	Zone string
	// CapacityType is spot or on-demand.
	CapacityType string
	// Tags must all be on the instance, which keeps a fault to one pool.
	Tags map[string]string
}

func (l *Launches) covers(p *capacityPool) bool {
	for key, value := range l.Tags {
		if got, ok := p.tags[key]; !ok || got != value {
			return false
		}
	}
	return matchesGlob(cmp.Or(l.Type, "*"), p.shape.Name) &&
		cmp.Or(l.Zone, p.subnet.Zone) == p.subnet.Zone &&
		cmp.Or(l.CapacityType, p.lifecycle()) == p.lifecycle()
}

// Shortage makes launches fail with an entry in CreateFleet's Errors.
type Shortage struct {
	Launches
	// Left is how many more instances launch before the failures begin.
	Left int
	// Code defaults to InsufficientInstanceCapacity.
	Code string
}

// SellOut starts a shortage and returns a function to end it. Launches into a reservation are spared.
func (c *Cloud) SellOut(s Shortage) (lift func()) {
	defer c.lock()()
	s.Code = cmp.Or(s.Code, "InsufficientInstanceCapacity")
	return register(c, &c.shortages, &s)
}

// BootFailure makes instances die as soon as CreateFleet has returned them.
type BootFailure struct {
	Launches
	// Reason defaults to Client.InternalError. Client.VolumeLimitExceeded is the other usual one.
	Reason string
}

// FailAfterLaunch starts killing new instances and returns a function that ends this.
func (c *Cloud) FailAfterLaunch(d BootFailure) (lift func()) {
	defer c.lock()()
	d.Reason = cmp.Or(d.Reason, "Client.InternalError")
	return register(c, &c.bootFailures, &d)
}

// FailZone makes DescribeInstances fail unless it names only instances in
// other zones, and sells the zone out. It returns a function to end the outage.
func (c *Cloud) FailZone(zone string) (lift func()) {
	endShortage := c.SellOut(Shortage{Launches: Launches{Zone: zone}})
	defer c.lock()()
	endFailures := register(c, &c.failedZones, zone)
	return func() {
		endShortage()
		endFailures()
	}
}
