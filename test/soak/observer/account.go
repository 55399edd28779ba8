package observer

import (
	"context"
	"maps"
	"time"
)

// machine is an instance and what the store has said about it.
type machine struct {
	Instance
	// claim names the one that holds it now, and pool that of the last.
	claim, pool string
	// unclaimedSince is zero while it has a claim.
	unclaimedSince time.Time
	// node is the Node that a claim has named, and reason the last one given for its departure.
	node, reason string
	// exempt says that it was chosen when no budget applied to it.
	exempt bool
	judged bool
	// handovers holds, by workload, what its voluntary departure has to wait for.
	handovers map[string]*handover
}

func (o *Observer) machine(id string) *machine {
	if o.machines[id] == nil {
		o.machines[id] = &machine{Instance: Instance{ID: id}}
	}
	return o.machines[id]
}

// truth returns an instance as it is now.
func (o *Observer) truth(id string) Instance {
	for _, i := range o.config.Instances() {
		if i.ID == id {
			return i
		}
	}
	return Instance{}
}

func (o *Observer) followAccount(ctx context.Context) {
	for {
		// The pause lets the store catch up with the account, since a reason is written before the call that it explains.
		instances := o.config.Instances()
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		o.mu.Lock()
		for _, i := range instances {
			o.instanceSeen(i, time.Now())
		}
		o.mu.Unlock()
	}
}

func (o *Observer) instanceSeen(i Instance, now time.Time) {
	m := o.machine(i.ID)
	before := m.Instance
	if m.Instance = i; m.judged {
		return
	}
	switch {
	case i.Foreign && (!i.Alive || m.claim != "" || before.Foreign && !maps.Equal(before.Tags, i.Tags)):
		m.judged = true
		o.violate(OthersUntouched, "instance %s is not the cluster's, and was ended, claimed or tagged", i.ID)
	case i.Foreign:
	case !i.Alive:
		o.checkHandovers(m, now)
		// An instance that never had a Node is a surplus, and needs no reason.
		if m.judged = true; i.Ended && m.node != "" && m.reason == "" {
			o.violate(TrueReason, "instance %s of node %s was ended with no reason recorded", i.ID, m.node)
		}
	case m.claim != "":
	case m.unclaimedSince.IsZero():
		m.unclaimedSince = now
	case now.Sub(m.unclaimedSince) > o.config.SurplusLife:
		m.judged = true
		o.violate(OneInstanceAClaim, "instance %s has run for %s without a claim", i.ID, o.config.SurplusLife)
	}
}

// bind follows which claim holds which instance.
func (o *Observer) bind(before, after *claim) {
	var was, is string
	if before != nil {
		was = before.Status.Instance.ID
	}
	if after == nil {
		if was != "" {
			o.machine(was).claim = ""
		}
		return
	}
	name := after.Metadata.Name
	if is = after.Status.Instance.ID; was != "" && is != was {
		o.violate(OneInstanceAClaim, "claim %s had instance %s, and now has %q", name, was, is)
	}
	if is == "" {
		return
	}
	m := o.machine(is)
	if m.claim != "" && m.claim != name {
		o.violate(OneInstanceAClaim, "claims %s and %s both have instance %s", m.claim, name, is)
	}
	m.claim, m.unclaimedSince = name, time.Time{}
	m.pool = after.Spec.NodePool
	if after.initialized() {
		m.node = after.Status.NodeName
	}
}
