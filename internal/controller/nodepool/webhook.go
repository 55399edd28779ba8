package nodepool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/kube/probe"
)

const (
	// webhookRetry spares an endpoint that is down, and the pool its events.
	webhookRetry = time.Minute
	// webhookTimeout is the age at which a notice that cannot be delivered is dropped.
	webhookTimeout = time.Hour
)

// webhookBody is what a webhook receives. Chat services show its text.
type webhookBody struct {
	Text     string `json:"text"`
	Cluster  string `json:"cluster"`
	NodePool string `json:"nodePool"`
	v1.RolloutNotice
}

type deliveryKey struct {
	pool, revision string
	event          v1.RolloutEvent
	at             int64
}

func deliveryOf(pool string, notice v1.RolloutNotice) deliveryKey {
	return deliveryKey{pool, notice.Revision, notice.Event, notice.At.Unix()}
}

type delivery struct {
	done    bool
	retryAt time.Time
}

// webhooks delivers the notices in pools' statuses, in order and at least once.
type webhooks struct {
	tasks       *loop.Background
	clock       clock.PassiveClock
	events      events.EventRecorder
	clusterName string
	caller      *probe.Caller

	mu         sync.Mutex
	deliveries map[deliveryKey]delivery
}

// pending returns the pool's notices that are still to be delivered.
func (w *webhooks) pending(pool *v1.NodePool) []v1.RolloutNotice {
	w.mu.Lock()
	defer w.mu.Unlock()
	oldest := w.clock.Now().Add(-webhookTimeout)
	maps.DeleteFunc(w.deliveries, func(key deliveryKey, _ delivery) bool { return key.at < oldest.Unix() })
	return slices.DeleteFunc(slices.Clone(pool.Status.Rollout.Unsent), func(notice v1.RolloutNotice) bool {
		return pool.Spec.Rollout.Webhook == nil || notice.At.Unix() < oldest.Unix() || w.deliveries[deliveryOf(pool.Name, notice)].done
	})
}

// start sends the first pending notice, or returns how long until it may be tried again.
func (w *webhooks) start(ctx context.Context, pool *v1.NodePool) time.Duration {
	pending := w.pending(pool)
	if len(pending) == 0 {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if left := w.deliveries[deliveryOf(pool.Name, pending[0])].retryAt.Sub(w.clock.Now()); left > 0 {
		return left
	}
	w.tasks.Go(loop.Task{Keys: []string{"webhook " + pool.Name}, Run: func() error {
		w.send(ctx, pool, pending[0])
		return nil
	}})
	return 0
}

func (w *webhooks) send(ctx context.Context, pool *v1.NodePool, notice v1.RolloutNotice) {
	err := w.caller.Post(ctx, *pool.Spec.Rollout.Webhook, webhookBody{
		Text:    fmt.Sprintf("%s in NodePool %s of cluster %s: %s", notice.Event, pool.Name, w.clusterName, notice.Message),
		Cluster: w.clusterName, NodePool: pool.Name, RolloutNotice: notice,
	})
	if err != nil && ctx.Err() == nil {
		w.events.Eventf(pool, nil, corev1.EventTypeWarning, "WebhookFailed", "Notify", "spec.rollout.webhook: %s", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deliveries[deliveryOf(pool.Name, notice)] = delivery{done: err == nil, retryAt: w.clock.Now().Add(webhookRetry)}
}
