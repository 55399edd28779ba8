package harness

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// passRounds is the length of the longest chain of loops that one change sets off: nodepool releases
	// a node, disruption chooses it, launch gives it a replacement, and drain taints it.
	passRounds = 4
	// annotationWake is changed on the test's namespace to wake every loop, as any change does.
	annotationWake = "example.com/wake"
)

// actingLoops are the loops that write to pools, claims and nodes, and that complete a pass whenever they are woken.
func actingLoops() []string {
	return []string{"provisioning", "launch", "lifecycle", "nodepool", "inplace", "disruption", "drain"}
}

// Consistently fails the test if the condition is false at any time before the leading controller has had
// its chance to make it so. That is measured in completed passes, so it means the same on a busy machine.
func (h *Test) Consistently(what string, holds func() bool) {
	h.T.Helper()
	leader := h.leader()
	wakes := 0
	for round := range passRounds {
		before := map[string]float64{}
		for _, loop := range actingLoops() {
			before[loop] = h.MetricOf(leader, "tenon_reconcile_total", loop)
		}
		h.Eventually("a whole pass of each loop", func() error {
			waitingFor := slices.DeleteFunc(actingLoops(), func(loop string) bool {
				// The first pass to end may have begun before this round.
				return h.MetricOf(leader, "tenon_reconcile_total", loop) >= before[loop]+2
			})
			require.True(h.T, holds(), "after %d rounds of passes it is no longer true that %s", round, what)
			if len(waitingFor) == 0 {
				return nil
			}
			wakes++
			h.Annotate(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.Name}}, annotationWake, strconv.Itoa(wakes))
			return fmt.Errorf("%v have not completed one", waitingFor)
		})
	}
}

// leader waits until one of the controllers in this process leads, and returns it.
func (h *Test) leader() (leader *Controller) {
	h.T.Helper()
	h.Until("a controller of this process to lead", func() bool {
		leader = h.leading.Load()
		return leader != nil && leader.Leading()
	})
	return leader
}
