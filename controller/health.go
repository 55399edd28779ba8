package controller

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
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

// ServeHTTP runs all the Checks but those that the parameter "exclude" names, and says why any fails.
// controller-runtime's handler withholds the reasons. These quote no error, so they are safe to show.
func (h *Health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	checks := h.Checks()
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		if !slices.Contains(r.URL.Query()["exclude"], name) {
			errs = append(errs, checks[name](r))
		}
	}
	if err := errors.Join(errs...); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprint(w, "ok")
}
