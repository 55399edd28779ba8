// Package move decides when the pods of a leaving node may be evicted, when their move is done, and what
// to do about one that fails. It is pure, and the same for every voluntary reason. Start reading at Tracker.Permit.
//
// A move is the pods of one workload leaving one node. A successor is a pod that the workload's controller creates in
// place of one of them. Kubernetes does not say which pod succeeds which, so a move records only how many
// Ready pods the workload had, and it is done when the workload has that many again.
//
// Take a Deployment of 8 replicas, whose default strategy lets 2 be unavailable: that is its allowance.
// One replica has been crashing for days, and a leaving node runs 3 of the others.
//
//  1. Permit (permit.go) lets 2 of the 3 leave. The crashing pod was not Tenon's doing, and does not count.
//  2. Record (record.go) notes that the Deployment had 7 Ready pods. That is stored on the claim before any eviction.
//  3. As each successor turns Ready, Permit lets another pod leave.
//  4. AwaitedWorkload (successors.go) keeps the node until 7 pods are Ready again.
//
// If a successor fails instead, the move is taken back:
//
//  1. Review (review.go) writes a FailedMove, which blames as few nodes as explain the failure (failure.go).
//  2. CalledOff (takeback.go) has the departure called off, so that the old node takes pods again.
//  3. ToClose has the blamed nodes tainted, and PodsToDelete has the failed pods deleted, so that they start elsewhere.
//  4. Review follows the FailedMove through its states, and forgets it when the workload or the nodes change.
package move
