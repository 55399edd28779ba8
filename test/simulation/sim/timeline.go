package sim

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// tailLength is how much of the timeline a failed test prints.
const tailLength = 80

// timeline is all that has happened, in order.
type timeline struct {
	mu      sync.Mutex
	entries []entry
	events  []Event
}

type entry struct {
	at          time.Duration
	actor, text string
}

// Event is a Kubernetes event that Tenon has recorded.
type Event struct {
	At time.Time
	// Kind and Name are those of the object that it is about.
	Kind, Name            string
	Type, Reason, Message string
}

// Note adds a line of the test's own to the timeline.
func (c *Cluster) Note(format string, args ...any) { c.record("test", fmt.Sprintf(format, args...)) }

func (c *Cluster) record(actor, text string) {
	c.timeline.mu.Lock()
	defer c.timeline.mu.Unlock()
	c.timeline.entries = append(c.timeline.entries, entry{c.Elapsed(), actor, text})
}

// recordChange leaves out the stand-ins' writes that change nothing of what describe tells.
func (c *Cluster) recordChange(change apiserver.Change) {
	state := "gone"
	if change.New != nil {
		state = describe(change.New)
	}
	byStandIn := change.Actor != Tenon && change.Actor != User
	if byStandIn && change.Old != nil && state == describe(change.Old) {
		return
	}
	obj := change.Object()
	c.record(change.Actor, string(change.Verb)+" "+kindOf(obj)+" "+obj.GetName()+": "+state)
}

func kindOf(obj runtime.Object) string { return reflect.TypeOf(obj).Elem().Name() }

// Timeline returns all writes, events, log lines and calls that change AWS, one a line.
func (c *Cluster) Timeline() string { return render(c.timeline.entries) }

func (t *timeline) tail() string { return render(t.entries[max(0, len(t.entries)-tailLength):]) }

func render(entries []entry) string {
	var b strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&b, "%s %-14.14s %s\n", time.Time{}.Add(e.at).Format("2d 15:04:05.000"), e.actor, e.text)
	}
	return b.String()
}

// Events returns Tenon's events with any of the reasons, or all of them.
func (c *Cluster) Events(reasons ...string) []Event {
	return slices.DeleteFunc(slices.Clone(c.timeline.events), func(e Event) bool { return len(reasons) > 0 && !slices.Contains(reasons, e.Reason) })
}

type eventRecorder struct{ process *process }

func (r eventRecorder) Eventf(regarding, _ runtime.Object, kind, reason, _, note string, args ...any) {
	if r.process.ctx.Err() != nil {
		return
	}
	c := r.process.cluster
	e := Event{At: time.Now(), Kind: kindOf(regarding), Type: kind, Reason: reason, Message: fmt.Sprintf(note, args...)}
	if obj, ok := regarding.(client.Object); ok {
		e.Name = obj.GetName()
	}
	if ref, ok := regarding.(*corev1.ObjectReference); ok {
		e.Kind = ref.Kind
		e.Name = ref.Name
	}
	c.record("event", e.Reason+" on "+e.Kind+" "+e.Name+": "+e.Message)
	c.timeline.mu.Lock()
	defer c.timeline.mu.Unlock()
	c.timeline.events = append(c.timeline.events, e)
}

// logSink puts the controller's log on the timeline, and fails the test if a pass has panicked.
type logSink struct {
	cluster *Cluster
	values  []any
}

func (logSink) Init(logr.RuntimeInfo)          {}
func (logSink) Enabled(int) bool               { return true }
func (s logSink) WithName(string) logr.LogSink { return s }

func (s logSink) WithValues(values ...any) logr.LogSink {
	return logSink{s.cluster, slices.Concat(s.values, values)}
}

func (s logSink) Info(_ int, message string, values ...any) {
	s.cluster.record("log", fmt.Sprint(message, " ", slices.Concat(s.values, values)))
}

func (s logSink) Error(err error, message string, values ...any) {
	text := fmt.Sprint(message, ": ", err)
	s.Info(0, text, values...)
	if strings.Contains(text, "panic: ") {
		s.cluster.T.Error(text)
	}
}
