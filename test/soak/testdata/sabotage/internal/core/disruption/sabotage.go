package disruption

import v1 "github.com/tenon-sh/tenon/api/v1"

// concurrencyBlocker breaks NodeBudget.
func (t *budgetTracker) concurrencyBlocker(*budget, int) *Blocker { return nil }

// restriction breaks Window.
func (a *arbiter) restriction(*pool, v1.DisruptionReason, bool) *Blocker { return nil }
