// Package disruptions tests budgets, windows, consolidation and the packing that a rollout leaves, on the simulated cluster.
package disruptions
