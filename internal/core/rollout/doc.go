// Package rollout moves a pool from its stable revision to its target revision in waves, checks the health of each wave,
// and returns to the stable revision when one fails. docs/rollouts.md describes what users see.
//
// A rollout removes no node. It lists old nodes as released, or bad new nodes as rejected, and package disruption
// decides when those may go. All its state is in the pool's status, so any process can take the next step.
//
// # One step
//
// Start reading at [Next], which computes a pool's new status from a snapshot:
//
//  1. Follow the declaration to a target revision, and find the stable one (revisions.go).
//  2. Handle restart, retry, undo and promote (requests.go).
//  3. Sort the nodes into old and new by their drift (fleet.go).
//  4. Evaluate the gates (gates.go). The verdict is a pass, a failure, or inconclusive, which holds the rollout.
//  5. Run the state machine until it has to wait: observe.go gathers facts, next in state.go decides, and advance.go
//     applies the action. The actions plan waves (waves.go), release nodes (release.go, canaries.go) and roll back (rollback.go).
//  6. Choose the revisions that new nodes are launched from (revisions.go).
//
// # The gates
//
//	gates.go         launches that EC2 refuses
//	nodegate.go      new nodes that never start, or turn unhealthy
//	workloadgate.go  pods that fail on new nodes; comparison.go has the rules, and baseline.go what was healthy before
//	jobgate.go       Jobs that fail on new nodes; jobhistory.go has the rules
//	checks.go        the user's Prometheus and HTTP checks
//	peers.go         the same change of the class in other pools
//	images.go        the same image in other pools
//	evidence.go      whether any pod has run on a new node at all
//
// Where a failure could be the application's own, a gate first asks for a control: one pod that is started on a node of
// the stable revision (control.go).
//
// # Other entry points
//
// [Candidates], [PlanCordons] and [PlanUpdates] read the stored status for the controllers that carry a rollout out.
// [Predict] previews one, and [Migration] lends the waves and gates to `tenon migrate`.
package rollout
