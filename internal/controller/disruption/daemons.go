package disruption

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// repeatEvent is how often an unchanged event is given again. Events expire after an hour.
const repeatEvent = 30 * time.Minute

// told is the last event that a pod was given.
type told struct {
	text string
	at   time.Time
}

// tellDaemons gives an event to each DaemonSet's pod that its node has refused, when its reason is new.
func (r *Reconciler) tellDaemons(decision *disruption.Decision) {
	now, events := r.Clock.Now(), 0
	all := map[types.UID]told{}
	for _, d := range decision.Daemons {
		if d.State == disruption.DaemonLeftAlone {
			continue
		}
		last := r.told[d.Pod.UID]
		if events < maxWrites && (last.text != d.Message || now.Sub(last.at) > repeatEvent) {
			last = told{d.Message, now}
			events++
			kind, reason := corev1.EventTypeWarning, "FailedProvisioning"
			if d.State == disruption.DaemonGetsRoom {
				kind, reason = corev1.EventTypeNormal, "MakingRoom"
			}
			r.Events.Eventf(d.Pod.Pod, nil, kind, reason, "Provision", "%s", d.Message)
		}
		all[d.Pod.UID] = last
	}
	r.told = all
}
