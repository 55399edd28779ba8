package observer

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// Truth is what the scenario knows and Tenon has to find out. The scenario keeps it current.
type Truth struct {
	// Images holds the image that each class declares.
	Images map[string]sim.Image
	// Bad is the image that has a fault, if there is one.
	Bad sim.Image
	// Victim is the one workload that the bad image or BadPool harms. If it is empty, the image harms all.
	Victim string
	// BadPool is a pool on whose nodes the victim cannot run.
	BadPool string
	// Sick holds the pods that fail for their own reasons.
	Sick sets.Set[types.UID]
	// Outage is the last failure of a workload that no node is to blame for.
	Outage Outage
	// Undone holds the pools whose rollouts a person has taken back.
	Undone sets.Set[string]
	// Lies holds, for each way in which real nodes differ from their estimate, the words that a true reason has.
	Lies []string
	// Incurable is true if the lies may leave pods without a node.
	Incurable bool
	// RevisionsLost is set once the revisions have been deleted, which can leave nothing to return to.
	RevisionsLost bool
}

// Outage is a time in which a workload's pods fail wherever they run.
type Outage struct {
	App string
	// Ended is zero while it lasts.
	Ended time.Time
}
