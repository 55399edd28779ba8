package sim

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

var errReplyLost = errors.New("stream error: the connection to the API server was lost")

// outage is a restart of the API server, as the controller meets it.
type outage struct {
	startsAt func(written client.Object) bool
	watchLag time.Duration
	// startedAt is zero until startsAt has picked a write.
	startedAt  time.Time
	mustRelist bool
}

// InterruptAPIServer cuts the running controller's connection at the first write that startsAt picks. That write, and
// those picked at the same moment, are stored but return an error. The informers report nothing for watchLag,
// and then list again.
func (c *Cluster) InterruptAPIServer(watchLag time.Duration, startsAt func(written client.Object) bool) (happened func() bool) {
	p := c.controller
	p.outage = outage{startsAt: startsAt, watchLag: watchLag}
	return func() bool { return !p.outage.startedAt.IsZero() }
}

func (p *process) afterObjectWrite(obj client.Object) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := &p.outage
	over := !o.startedAt.IsZero() && time.Now().After(o.startedAt)
	if o.startsAt == nil || over || !o.startsAt(obj) {
		return nil
	}
	o.startedAt = time.Now()
	o.mustRelist = true
	return errReplyLost
}

func (p *process) watchesAreBehind() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Before(p.outage.startedAt.Add(p.outage.watchLag))
}

// asRelisted drops the changes of objects that came and went, of which an informer that lists again never learns.
func asRelisted(missed []apiserver.Change) []apiserver.Change {
	created, deleted := sets.New[types.UID](), sets.New[types.UID]()
	for _, change := range missed {
		if change.Old == nil {
			created.Insert(change.Object().GetUID())
		}
		if change.New == nil {
			deleted.Insert(change.Object().GetUID())
		}
	}
	unseen := created.Intersection(deleted)
	return slices.DeleteFunc(missed, func(change apiserver.Change) bool { return unseen.Has(change.Object().GetUID()) })
}
