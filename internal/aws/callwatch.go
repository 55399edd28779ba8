package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

const (
	// slowAfter is several times what the slowest ordinary call, CreateFleet, takes.
	slowAfter = 10 * time.Second
	// longPoll is how long SQS may hold a request for messages.
	longPoll = 20 * time.Second
)

// CallWatch tells of calls that get no answer, long before RequestTimeout ends them. It is safe for concurrent use.
type CallWatch struct {
	log logr.Logger

	mu sync.Mutex
	// unanswered holds, by action, the start of its first slow call since one was last answered.
	unanswered map[string]unansweredCalls
}

type unansweredCalls struct{ since, last time.Time }

// NewCallWatch returns a watch that logs each slow call.
func NewCallWatch(log logr.Logger) *CallWatch {
	return &CallWatch{log: log, unanswered: map[string]unansweredCalls{}}
}

// Around is an Interceptor.
func (w *CallWatch) Around(_ context.Context, action string, send func() error) error {
	started := time.Now()
	allowed := slowAfter
	if action == "sqs:ReceiveMessage" {
		allowed += longPoll
	}
	noted := make(chan struct{})
	timer := time.AfterFunc(allowed, func() {
		defer close(noted)
		w.log.Error(nil, "AWS has not answered a call yet", "action", action, "seconds", int(allowed.Seconds()))
		w.noteSlow(action, started)
	})
	err := send()
	if !timer.Stop() {
		<-noted
	}
	if answered := err == nil || Code(err) != ""; answered {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.unanswered, action)
	}
	return err
}

func (w *CallWatch) noteSlow(action string, started time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	calls, known := w.unanswered[action]
	if !known {
		calls.since = started
	}
	calls.last = time.Now()
	w.unanswered[action] = calls
}

// Slow describes each action whose calls get no answer. One that is not tried again is forgotten.
func (w *CallWatch) Slow() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.unanswered, func(_ string, calls unansweredCalls) bool { return time.Since(calls.last) > 2*RequestTimeout })
	var slow []string
	for _, action := range slices.Sorted(maps.Keys(w.unanswered)) {
		slow = append(slow, fmt.Sprintf("AWS has not answered %s since %s", action, w.unanswered[action].since.UTC().Format(time.RFC3339)))
	}
	return slow
}
