// Package launchcheck checks that new nodes take the pods that they were launched for. Where one does not,
// it finds how the node differs from its estimate, and counts the launch as wasted. The scheduler
// plans with both, from the pool's status.launches.
package launchcheck
