// Package termination takes nodes out of the cluster, whatever the reason. It waits for their replacements,
// drains them, terminates their instances and removes their Nodes and NodeClaims.
//
// That whole process is a node's departure. Other reconcilers decide that a node must go, and record that in the
// claim's status.departure through package claims. This package starts a departure itself only when a claim, a Node or
// a whole pool is deleted or torn down. Progress is stored in the same field, so a new leader carries on from any point.
//
// # Two loops
//
// The loop "drain" (pass.go) does all the work up to the phase Terminating, and talks only to Kubernetes.
// The loop "termination" (terminator.go) does the rest, and is the only one that calls EC2. They are apart so that a
// slow EC2 delays no eviction. One run of a loop is a pass, and looks at a snapshot of the whole cluster.
//
// # The stages of a departure
//
// The claim stores only a phase. The stage is finer, and each pass derives it from the phase and the cluster.
//
//	stage         phase               lasts until
//	replacing     Replacing           the replacements are usable, and a recheck finds that the node may still go
//	awaitingRoom  Replacing, or none  no new node is starting for the pods, or the time to wait is up
//	draining      Draining            no pod is left to evict
//	verifying     Draining            the successors of the evicted pods are Ready
//	releasing     Draining            volumes are detached, and load balancers have deregistered the instance
//	terminating   Terminating         EC2 confirms that the instance has ended
//
// A voluntary departure, such as for drift or consolidation, starts at replacing and skips awaitingRoom. Until it is
// terminating it can be abandoned: the node loses its taints and stays. An involuntary departure, such as for a spot
// interruption, starts at awaitingRoom. docs/draining.md has the diagram.
//
// # When an instance is terminated
//
// Only in the phase Terminating. A departure gets there by finishing the stages above, or skips the rest of them if:
//
//   - its deadline has passed, unless it is in the stage replacing (next);
//   - it has no Node, or one that is not Ready and was never initialized, again unless it is replacing (next);
//   - EC2 shows that the instance has stopped or ended, in any stage (terminator.terminateAndPoll).
//
// # When a departure is abandoned
//
// The causes are listed in abandon.go. Most are found in observe.go, but three show only while a step is carried out:
// a failed recheck (pass.recheck), too many refused evictions (pass.evict) and a local volume (pass.finishDrain).
// pass.abandon says what is undone. The code calls the cause and its message an abortReason.
// Only a foreign node can be abandoned in the phase Terminating.
//
// # Which pods skip the Eviction API
//
// These are deleted through podDeleter, whatever their PodDisruptionBudgets say:
//
//   - pods that a drain cannot wait for, such as at its deadline (pass.deletePods);
//   - pods that have failed on their new nodes (pass.deleteFailedPods);
//   - pods that are left once the instance has ended (podsToDeleteWithNode).
//
// Pods that a drain never removes, such as static pods, end with the instance.
//
// # Words
//
//   - An action is a group of nodes that were chosen together. One recheck decides for all of them.
//   - A replacement is a node that is launched for the pods of a leaving node.
//   - A successor is the pod that a workload starts in place of an evicted one.
//   - A move (v1.Move) records that a workload's pods have left a node, until their successors are Ready.
//   - To surge a single replica is to start its successor before it is evicted. The old pod is then superseded.
//   - A protected pod is kept from eviction by an annotation, or by work that would be lost with it (drain.Policy.Protection).
//   - A closing pool is one that is deleted or being torn down. That is unrelated to a closed node, which has
//     v1.TaintClosed to keep successors off it.
//   - A foreign node is Karpenter's. `tenon migrate` has it drained here (foreign.go).
//
// # Where to start
//
// Read next in step.go, the pure function that picks a departure's next step. Then read pass.run in pass.go, which
// lists what a pass of "drain" does. observe.go gathers the input of next, and advance.go carries out its answer.
// Which pod may leave when is decided elsewhere: package drain orders a node's pods, package move paces
// them by workload, and disruption.EvictionSequencer has parallel drains take turns.
package termination
