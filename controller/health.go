package controller

import (
	"net/http"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/tenon-sh/tenon/internal/controller/loop"
)

// Health tells whether the reconcilers of one Run are stuck. The zero value is ready to use.
// A process that is not leading has no reconcilers, and is healthy.
type Health struct{ monitor atomic.Pointer[loop.Monitor] }

// Checks returns two checks. "hung" fails while a reconciler has been in one pass for 10 minutes, which a restart
// cures. "failing" fails while one has failed every pass for that long, which a restart seldom does.
func (h *Health) Checks() map[string]healthz.Checker {
	check := func(problem func(*loop.Monitor) error) healthz.Checker {
		return func(*http.Request) error {
			if monitor := h.monitor.Load(); monitor != nil {
				return problem(monitor)
			}
			return nil
		}
	}
	return map[string]healthz.Checker{"hung": check((*loop.Monitor).Hung), "failing": check((*loop.Monitor).Failing)}
}
