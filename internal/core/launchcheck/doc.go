// Package launchcheck checks that new nodes take the pods that they were launched for. Without it, a node that differs
// from the scheduler's estimate would leave its pod pending, and the same node would be launched again for ever.
// docs/launches.md describes what users see.
//
// Start reading at [Checker.Review], which updates a pool's status.launches from a snapshot:
//
//  1. Forget what is outdated (review.go).
//  2. For each new node, find the pods that it is expected to take (expected.go), and why it does not take some of
//     them (miss.go). Such a pod and its cause are a miss.
//  3. Count the launch as wasted for the shape of each missed pod (waste.go). After two, that shape gets no more nodes.
//  4. Avoid the instance family or the zone that may be at fault (avoid.go).
//  5. Record how the real node differs from its estimate: taints, labels, resident pods and allocatable (difference.go).
//
// The scheduler plans with all three lists: wasted launches, avoided nodes and differences.
//
// [RefusalTracker] covers what the scheduler's model cannot see. It finds the pods that kube-scheduler does not bind to a node
// that seems to fit. Provisioning marks those, and the next review counts them as misses.
package launchcheck
