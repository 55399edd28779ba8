package loop

import (
	"hash/crc32"
	"log/slog"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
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
			recorder.Eventf(e.Object, seriesOf(e.Message), e.Type, e.Reason, e.Action, "%s", e.Message)
			last = recordedEvent{e.Message, now}
			limit--
		}
		current[uid] = last
	}
	d.last = current
}

// seriesOf returns a related object that stands for a message's wording. client-go counts an event that differs from
// the last only in its message as a repeat, and drops the message, so a pod would keep a cause that has passed.
// Numbers are left out, so that a count that keeps changing does not make a new Event each time.
func seriesOf(message string) *corev1.ObjectReference {
	wording := strings.Join(strings.FieldsFunc(message, unicode.IsDigit), "")
	return &corev1.ObjectReference{ResourceVersion: strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(wording))), 10)}
}

// LogEvent logs what an event says. A warning gets the level WARN, which logr itself does not have.
func LogEvent(log logr.Logger, eventType, message string, keysAndValues ...any) {
	if eventType == corev1.EventTypeWarning {
		slog.New(logr.ToSlogHandler(log)).Warn(message, keysAndValues...)
		return
	}
	log.Info(message, keysAndValues...)
}
