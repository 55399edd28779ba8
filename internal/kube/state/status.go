package state

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/kube/store"
)

// These keep a ControllerStatus well inside a ConfigMap. Only MaxDepartures is reached in practice.
const (
	// MaxDepartures is how many departures are remembered.
	MaxDepartures   = 100
	maxShortages    = 300
	maxObservations = 500
	// MaxMessage is the length to which texts from elsewhere are cut.
	MaxMessage = 500
)

// ControllerStatus is what the leader holds only in memory, and a command needs to decide as it does.
// It is stored as JSON in the ConfigMap tenon-status. No decision of the controller reads it.
type ControllerStatus struct {
	BackOffs
	Lessons
	// Troubles describes the reconcilers that keep failing, and the calls to AWS that get no answer.
	Troubles []string `json:"troubles,omitempty"`
	// Departures holds the latest, oldest first. A new leader adds to those of the last.
	Departures []Departure `json:"departures,omitempty"`
}

// BackOffs is what the controller does not launch for now.
type BackOffs struct {
	Shortages    []backoff.Shortage `json:"shortages,omitempty"`
	LaunchPauses []backoff.Pause    `json:"launchPauses,omitempty"`
	// MarketError is set while the controller does not know EC2's instance types, and so can launch nothing.
	MarketError string `json:"marketError,omitempty"`
}

// ForgetEnded removes the back-offs that had ended by a time.
func (b *BackOffs) ForgetEnded(by time.Time) {
	b.Shortages = slices.DeleteFunc(b.Shortages, func(s backoff.Shortage) bool { return !by.Before(s.Until) })
	b.LaunchPauses = slices.DeleteFunc(b.LaunchPauses, func(p backoff.Pause) bool { return !by.Before(p.Until) })
}

// Lessons is what the controller knows from Nodes and pods that may be gone, and from the control plane.
type Lessons struct {
	KubernetesVersion string                `json:"kubernetesVersion,omitempty"`
	Observations      []catalog.Observation `json:"observations,omitempty"`
	cluster.Learnt
}

// Departure is a node that has left, or is about to.
type Departure struct {
	// At is when its instance began to end, or else when the departure started.
	At           time.Time           `json:"at"`
	Node         string              `json:"node"`
	Claim        string              `json:"claim"`
	Pool         string              `json:"pool"`
	InstanceID   string              `json:"instanceID,omitempty"`
	InstanceType string              `json:"instanceType,omitempty"`
	CapacityType string              `json:"capacityType,omitempty"`
	Zone         string              `json:"zone,omitempty"`
	Reason       v1.DisruptionReason `json:"reason"`
	Message      string              `json:"message,omitempty"`
}

// DepartureOf describes a claim that has a departure and an instance.
func DepartureOf(claim *v1.NodeClaim, at time.Time) Departure {
	d, instance := claim.Status.Departure, claim.Status.Instance
	return Departure{
		At: at.UTC().Truncate(time.Second), Node: cmp.Or(claim.Status.NodeName, claim.Name), Claim: claim.Name, Pool: claim.Spec.NodePool,
		InstanceID: instance.ID, InstanceType: instance.Type, CapacityType: instance.CapacityType, Zone: instance.Zone,
		Reason: d.Reason, Message: format.Truncate(d.Message, MaxMessage),
	}
}

// LoadControllerStatus reads what the leader has published. It is empty until a controller has run.
func LoadControllerStatus(ctx context.Context, apiReader client.Reader) (*store.ConfigMap[ControllerStatus], error) {
	return store.Load(ctx, apiReader, v1.ControllerStatusName, statusCodec{store.JSON[ControllerStatus]{Key: "status.json"}})
}

// statusCodec reads a damaged status as an empty one, which the leader then overwrites.
type statusCodec struct{ store.JSON[ControllerStatus] }

func (c statusCodec) Decode(data map[string]string) (ControllerStatus, error) {
	if status, err := c.JSON.Decode(data); err == nil {
		return status, nil
	}
	return ControllerStatus{}, nil
}

// BackOffs is cheap to call.
func (s *State) BackOffs() BackOffs {
	shortages := s.Shortages.List()
	b := BackOffs{Shortages: shortages[:min(len(shortages), maxShortages)], LaunchPauses: s.Failures.Pauses()}
	if err := s.MarketError(); err != nil {
		b.MarketError = format.Truncate(err.Error(), MaxMessage)
	}
	return b
}

// Lessons costs a snapshot.
func (s *State) Lessons() Lessons {
	snapshot := s.Snapshot()
	var revisions []*v1.NodePoolRevisionSpec
	for _, rev := range snapshot.Revisions {
		revisions = append(revisions, &rev.Spec)
	}
	s.types.mu.Lock()
	observed := s.types.observed
	s.types.mu.Unlock()
	observations := observed.List(revisions)
	return Lessons{
		KubernetesVersion: snapshot.KubernetesVersion, Observations: observations[:min(len(observations), maxObservations)], Learnt: s.objects.Learnt(),
	}
}

// Departures returns the latest that this process has seen, oldest first.
func (s *State) Departures() []Departure {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.departures)
}

// recordDeparture notes a claim whose instance is being terminated. That takes EC2 a while, so the record is
// published before the claim goes. A claim that never had an instance was no node.
func (s *State) recordDeparture(obj runtime.Object) {
	claim, ok := obj.(*v1.NodeClaim)
	if !ok || claim.Status.Instance == nil || claim.Status.Departure == nil || claim.Status.Departure.Phase != v1.PhaseTerminating {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.departures = AddDepartures(s.departures, DepartureOf(claim, s.clock.Now()))
}

// AddDepartures returns the latest of both lists, oldest first. An instance that is in both keeps its first entry.
func AddDepartures(known []Departure, more ...Departure) []Departure {
	all := slices.Clone(known)
	for _, d := range more {
		if !slices.ContainsFunc(all, func(other Departure) bool { return other.InstanceID == d.InstanceID }) {
			all = append(all, d)
		}
	}
	slices.SortStableFunc(all, func(a, b Departure) int { return a.At.Compare(b.At) })
	return all[max(0, len(all)-MaxDepartures):]
}

// Recall makes a state from ReadObjects decide as the controller that has published the status. Call it before the first snapshot.
// Every back-off in the status counts as being in force, whatever its time.
func (s *State) Recall(status *ControllerStatus) {
	s.Shortages.Restore(status.Shortages)
	s.objects.Recall(status.Learnt)
	s.types.mu.Lock()
	s.types.observed = catalog.ObservedFrom(status.Observations)
	s.types.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kubernetesVersion = status.KubernetesVersion
	s.recalledPauses = status.LaunchPauses
}
