// Package disruption decides which nodes leave voluntarily, and when. It is pure: a snapshot and
// a time go in, and a decision comes out. Start reading at Decide.
//
// Every reason for removing a node only proposes candidates. One arbiter then applies the same rules to them all:
//
//  1. Collect candidates, in one queue for each pool and reason. Rollouts pass theirs in. The others come from
//     deleted pools (replace.go), expiry (expiry.go), DaemonSets without room (daemons.go) and consolidation (consolidation.go).
//  2. Look for a Blocker: a pause, window or freeze (rules.go), a protection on the node or
//     one of its pods (inspector.go), or a budget that is used up (budgets.go).
//  3. Plan where the pods go (planner.go, underutilized.go), and check that kube-scheduler,
//     which knows nothing of the plan, would find room for them too (bindsimulation.go).
//  4. Start an Action, or else record the blocker in the node's Verdict.
//
// Take a pool of 20 nodes with the default budget of 10%, and four nodes that have expired. The oldest
// has a pod annotated do-not-disrupt, so it stays. The next two each get an Action with a
// replacement. That uses up the budget, so the fourth stays with the blocker BudgetInUse.
//
// What has to be remembered after a claim is gone, such as the departures that count against a rate, is in the Ledger.
//
// The termination controller carries the actions out, and comes back to this package twice. The Rechecker says
// whether an action still makes sense once its replacements are up. The EvictionSequencer orders the evictions,
// so that pods land on the replacements that were sized for them.
package disruption
