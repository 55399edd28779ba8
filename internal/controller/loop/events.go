package loop

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// repeatEventAfter keeps a lasting problem in view, since Kubernetes deletes an event after an hour.
const repeatEventAfter = 30 * time.Minute

// Event describes a state of an object that may last for many passes.
type Event struct {
	Object                        client.Object
	Type, Reason, Action, Message string
}

// EventDeduplicator keeps a loop from recording the same event in every pass. The zero value is ready to use.
type EventDeduplicator struct {
	last map[types.UID]recordedEvent
}

type recordedEvent struct {
	message string
	at      time.Time
}

// Record takes all the events of one pass, and records up to limit of those that are new or due to be
// repeated. Only an object's first event counts. An object that has none is forgotten.
func (d *EventDeduplicator) Record(recorder events.EventRecorder, all []Event, limit int, now time.Time) {
	current := make(map[types.UID]recordedEvent, len(all))
	for _, e := range all {
		uid := e.Object.GetUID()
		if _, seen := current[uid]; seen {
			continue
		}
		last := d.last[uid]
		due := last.message != e.Message || now.Sub(last.at) > repeatEventAfter
		if due && limit > 0 {
			recorder.Eventf(e.Object, nil, e.Type, e.Reason, e.Action, "%s", e.Message)
			last = recordedEvent{e.Message, now}
			limit--
		}
		current[uid] = last
	}
	d.last = current
}
