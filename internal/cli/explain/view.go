// Package explain says why pods wait and why nodes stay or go. It calls the controller's own decisions, on the
// cluster's objects together with what the controller publishes of its memory. Start reading at Read, then View.FindAny.
package explain

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
	"github.com/tenon-sh/tenon/internal/kube/state"
	"github.com/tenon-sh/tenon/internal/kube/store"
)

// awsTimeout bounds the wait for EC2, since the incident may be that AWS does not answer.
const awsTimeout = 20 * time.Second

// backOffLag is how long past its time a back-off counts while the controller still lists it. The controller
// notices an end some seconds late, and this machine's clock may differ from its own.
const backOffLag = time.Minute

// NoController is what users are told while nobody holds the Lease.
const NoController = "No controller is running, so nothing is launched or replaced; install the chart, or run 'tenon controller'."

// Leader is the host that holds the Lease. It is zero while none does.
type Leader struct {
	Identity string
	// Temporary is true for one that runs only for the length of a Terraform operation.
	Temporary bool
}

// View is a cluster as its controller sees it.
type View struct {
	Snapshot   *cluster.Snapshot
	Ledger     disruption.Ledger
	Controller state.ControllerStatus
	Leader     Leader
	Now        time.Time
	// Gaps says what could not be read, and what is missing for that.
	Gaps []string

	reader client.Reader
	state  *state.State
	// marketErr is why ReadMarket has failed. told then holds the controller's last event for each pod.
	marketErr error
	told      map[types.UID]string
	// eventsErr is why told could not be read either.
	eventsErr error
	// leftOut holds the pods that exist and are not in the snapshot.
	leftOut []*cluster.Pod
}

// Read reads all that needs no AWS. Pools have no instance types until ReadMarket.
func Read(ctx context.Context, c client.Reader, leader Leader) (*View, error) {
	current, err := state.ReadObjects(ctx, c)
	if err != nil {
		return nil, err
	}
	v := &View{Leader: leader, reader: c, state: current}
	switch published, err := state.LoadControllerStatus(ctx, c); {
	case apierrors.IsForbidden(err):
		v.Gaps = append(v.Gaps, fmt.Sprintf("Sold-out capacity, failed launches and past departures are unknown, so the controller may decide otherwise: %v", err))
	case err != nil:
		return nil, err
	default:
		v.Controller = published.Value
	}
	if leader.Identity == "" {
		// These have ended with the process that had them.
		v.Controller.Troubles = nil
		v.Controller.MarketError = ""
		v.Controller.ForgetEnded(time.Now())
	}
	v.Controller.ForgetEnded(time.Now().Add(-backOffLag))
	current.Recall(&v.Controller)
	v.takeSnapshot()
	v.leftOut = leftOutOf(v.Snapshot, current.ListedPods())
	return v, nil
}

func (v *View) takeSnapshot() {
	v.Snapshot = v.state.Snapshot()
	v.Now = time.Now()
}

// ReadMarket reads the rest of what decisions need. If AWS cannot be read, pods are explained by their events instead.
func (v *View) ReadMarket(ctx context.Context, open func(context.Context) (*aws.Clients, error)) {
	if ledger, err := store.LoadDisruptionLedger(ctx, v.reader); err != nil {
		v.Gaps = append(v.Gaps, fmt.Sprintf("Rates and past consolidations are unknown, so the controller may decide otherwise: %v", err))
	} else {
		v.Ledger = ledger.Value
	}
	// The controller then decides without instance types, whatever this process could read.
	if v.Controller.MarketError != "" {
		return
	}
	awsCtx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	clients, err := open(awsCtx)
	if err == nil {
		err = v.state.ReadMarket(awsCtx, clients)
	}
	if err != nil {
		v.marketErr = err
		v.Gaps = append(v.Gaps, fmt.Sprintf("AWS cannot be read from here, so the causes are those of the pods' latest events: %v", err))
		v.readEvents(ctx)
	}
	v.takeSnapshot()
}

func (v *View) readEvents(ctx context.Context) {
	var events corev1.EventList
	if err := v.reader.List(ctx, &events, client.MatchingFields{"reason": "FailedProvisioning"}); err != nil {
		v.eventsErr = err
		v.Gaps = append(v.Gaps, fmt.Sprintf("The events cannot be read either: %v", err))
	}
	v.told = map[types.UID]string{}
	toldAt := map[types.UID]time.Time{}
	for _, e := range events.Items {
		at := e.EventTime.Time
		if e.Series != nil {
			at = timeutil.Later(at, e.Series.LastObservedTime.Time)
		}
		if pod := e.InvolvedObject.UID; !at.Before(toldAt[pod]) {
			v.told[pod] = e.Message
			toldAt[pod] = at
		}
	}
}

// Caveats returns what a reader must know beside any explanation.
func (v *View) Caveats() []string {
	var caveats []string
	switch {
	case v.Leader.Identity == "":
		caveats = append(caveats, NoController)
	case v.Leader.Temporary:
		caveats = append(caveats, "The controller runs only for one operation. It launches nodes, and removes only those of the pools that are being changed.")
	}
	if v.Controller.MarketError != "" {
		caveats = append(caveats, "The controller cannot read EC2's instance types, so it launches nothing: "+v.Controller.MarketError)
	}
	caveats = append(caveats, v.Controller.Troubles...)
	return append(caveats, v.Gaps...)
}

func (v *View) decideDisruption() disruption.Decision {
	return disruption.Decide(v.Snapshot, rollout.DisruptionInput(v.Snapshot, v.Ledger, v.Now), v.Now)
}
