// Package rollouts tests waves, gates and rollbacks over time, on the simulated cluster.
package rollouts
