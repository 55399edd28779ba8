// Package drain decides how pods leave a node: which are evicted, in what order, and what blocks them.
// It is pure, so that the choice of a node and its drain follow the same rules.
//
// Start reading at Drain.Step (step.go), which says what a drain does next. Policy.Blocker (protection.go) asks
// the same rules whether a drain should start at all. Package move then paces the evictions by workload.
package drain
