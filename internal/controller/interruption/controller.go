// Package interruption starts the departures of nodes that EC2 is about to take. It has three loops: queue.go reads
// EC2's notices from SQS, blocks.go drains Capacity Blocks that end, and reservations.go relabels the nodes of other
// reservations that have ended.
package interruption

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/prometheus/client_golang/prometheus"
	k8sevents "k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"

	"github.com/tenon-sh/tenon/internal/aws/events"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	// queueRetryInterval is the rest after SQS has failed. A spot instance's two minutes of warning can spare it.
	queueRetryInterval = 5 * time.Second
	// minInterval is for the loops that follow reservations, whose ends are not a matter of seconds.
	minInterval = time.Second
)

// Instances reads the cluster's instances.
type Instances interface {
	Get(ctx context.Context, ids ...string) (map[string]instances.Instance, error)
}

// Market says what the region sells.
type Market interface {
	Get(ctx context.Context, reservationIDs ...string) (*catalog.Market, error)
}

// Reconciler starts the departures of the nodes that EC2 is about to take.
type Reconciler struct {
	Patcher   kube.Patcher
	State     *state.State
	Claims    *claims.Manager
	Events    k8sevents.EventRecorder
	Clock     clock.Clock
	Instances Instances
	Market    Market
	SQS       *sqs.Client
	Region    string

	reservationsReadAt time.Time
	notices            *prometheus.CounterVec

	// queue is nil until it is opened, and after a failure.
	queue     *events.Queue
	queueName string
	retryAt   time.Time
}

// SetupWithManager adds the loops "interruption", "reservations" and "capacity-blocks".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.notices = mgr.Metrics.Counter("tenon_interruption_notices_total",
		"Notices read from the interruption queue, by what came of them.", "kind", "outcome")
	return mgr.AddLoops(
		// The long poll paces this loop.
		loop.Spec{Name: "interruption", Reconcile: r.pollQueue},
		loop.Spec{Name: "reservations", Reconcile: r.relabelEndedReservations, MinInterval: minInterval},
		loop.Spec{Name: "capacity-blocks", Reconcile: r.drainEndingBlocks, MinInterval: minInterval},
	)
}
