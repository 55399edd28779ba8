package controller

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"github.com/tenon-sh/tenon/internal/core/format"
)

// maxNote is the most bytes that the API server takes as an event's text. It drops a longer event whole.
const maxNote = 1024

// shortEvents cuts the text of events to fit.
type shortEvents struct{ next events.EventRecorder }

func (s shortEvents) Eventf(regarding, related runtime.Object, eventType, reason, action, template string, args ...any) {
	note := format.Truncate(fmt.Sprintf(template, args...), maxNote-len("..."))
	s.next.Eventf(regarding, related, eventType, reason, action, "%s", note)
}
