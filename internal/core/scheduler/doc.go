// Package scheduler decides which nodes to launch for which pods. It follows kube-scheduler's rules but binds
// nothing. It does no I/O, and equal input gives an equal plan. docs/scheduler-design.md has the reasons for its design.
//
// [Provision] plans for the pods that have no node. [New] and [Scheduler.Simulate] ask where
// the pods of some nodes would go without them. Both run the same pipeline, but a simulation skips step 2.
//
// # The pipeline
//
//  1. Batch (class.go, batch.go). Pods that ask the same of a node form a class. Those of
//     a class that also have the same size and the same part in topology form a batch.
//  2. Keep earlier decisions (provision.go). A pod that a starting node was launched for stays planned there.
//  3. Fit (fit.go). Pods go on existing and starting nodes, the one with the least free room first.
//  4. Pack (pack.go, score.go, backlog.go). For the rest, add the node that does the most work per dollar, fill it, and repeat.
//  5. Upsize (upsize.go). A new node grows, at any price, for pods that cannot have one of their own.
//  6. Relax (relaxation.go). At first every preference counts as a requirement. Pods that are left
//     go through 3 to 5 again with other sets of their preferences, and at last with none.
//  7. Keep spare capacity (spare.go). Placeholder pods hold room for minNodes and headroom.
//  8. Report (report.go). New nodes are balanced over zones (zones.go) and widened into claims
//     (claim.go). Each pod that is left gets a reason.
//
// Start reading at cycle.go, which runs steps 3 to 7. All steps change one state (state.go), whose journal can undo them.
//
// # An example
//
// A pool sells three types in three zones: S has 2 CPUs for $0.10 an hour, M has 4 for $0.18, and L has 8 for $0.40.
// Its one node has 1 CPU free. Seven web pods of 1 CPU are pending, and one report pod of 16 CPUs.
//
//   - The pods form one class, since none asks anything special of a node. They form two batches, by size.
//   - One web pod fits on the existing node.
//   - No type holds the report pod, so packing passes over it.
//   - Six CPUs are left to place. A full M gives 22 CPUs a dollar and a full S gives 20. An L would hold
//     only six pods, which is 15. So the first new node is an M, with four pods.
//   - Two CPUs are left. An M would now give 11 a dollar, so the second node is an S.
//   - One L could have taken all six pods, but costs more than the M and the S together.
//   - The new nodes move to the two zones in which the pool has no node.
//   - Each claim also lists the larger types, in case EC2 is out of the planned one.
//   - The report pod stays pending: "needs 16 CPUs; the largest type in pool default has 8".
//
// The example of [Provision] runs this.
//
// # The packages beneath
//
//   - offering: what pools can launch, and what their limits leave.
//   - filter: what a pod asks of a node, such as taints and labels.
//   - topology: what a pod asks of other pods, which is spread, affinity and anti-affinity.
//   - volume: volumes, as node selectors and attach limits.
//   - explain: why a pod gets no node.
//   - lp: the linear program that prices resources.
//   - schedulertest and workload: random clusters with an independent checker, and the benchmarks' workloads.
package scheduler
