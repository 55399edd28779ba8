package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Goal is how far a pool must get.
type Goal string

// The goals. GoalAuto is GoalReady under a resident controller, which carries on, and else GoalRollout.
const (
	GoalAuto      Goal = ""
	GoalReady     Goal = "ready"
	GoalFirstWave Goal = "first_wave"
	GoalRollout   Goal = "rollout"
)

// Outcome is where an object stands against a goal.
type Outcome int

// The outcomes.
const (
	// Working: the controller is on its way.
	Working Outcome = iota
	// Reached: the goal is met.
	Reached
	// Held: the rollout is healthy and waits for a person's approval or resume.
	Held
	// Stalled: something failed, and a person must act.
	Stalled
)

// Verdict is an outcome with its particulars, for people.
type Verdict struct {
	Outcome Outcome
	Message string
}

// Judge says where the pool stands against a goal.
func (v PoolView) Judge(goal Goal) Verdict {
	status := &v.Pool.Status
	if goal == GoalAuto && !v.Leader.Resident {
		goal = GoalRollout
	}
	switch {
	case v.Pool.DeletionTimestamp != nil:
		return Verdict{Stalled, "the pool is being deleted"}
	case !v.Pool.Judged(v.Class):
		return Verdict{Working, "the controller has not yet acted on the latest change"}
	case meta.IsStatusConditionTrue(status.Conditions, v1.ConditionStalled):
		return v.stall()
	case !meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReady):
		return Verdict{Working, message(status.Conditions, v1.ConditionReady)}
	case v.LacksNodes():
		return Verdict{Working, fmt.Sprintf("%d of at least %d nodes are Ready", v.ReadyNodes, v.Pool.Spec.MinNodes)}
	case goal == GoalAuto, goal == GoalReady, goal == GoalFirstWave && status.PastFirstWave(), v.RolledOut():
		return Verdict{Reached, v.Progress()}
	case status.Rollout.Phase.Held():
		return Verdict{Held, v.Progress()}
	}
	return Verdict{Working, v.Progress()}
}

// takeBackPatience is how long a guest stays for pods that are being put back: a node's startupTimeout, by default.
const takeBackPatience = 15 * time.Minute

// stall holds back the bad news while a guest, which leaves with it, still has to clean up after a failed rollout.
func (v PoolView) stall() Verdict {
	status := &v.Pool.Status
	evidence := message(status.Conditions, v1.ConditionStalled)
	restoring := status.Rollout.Phase == v1.PhaseRolledBack && v.LacksNodes() && meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReady)
	takingBack := slices.ContainsFunc(status.FailedMoves, func(m v1.FailedMove) bool {
		return m.State == v1.MoveTakingBack && time.Since(m.At.Time) < takeBackPatience
	})
	if !v.Leader.Resident && (status.Rollout.Phase == v1.PhaseRollingBack || restoring || takingBack) {
		return Verdict{Working, "returning to the stable revision: " + evidence}
	}
	// The change that is being waited for is the cure. Should it not work, the reason becomes another.
	if meta.FindStatusCondition(status.Conditions, v1.ConditionStalled).Reason == v1.ReasonRecovering {
		return Verdict{Working, evidence}
	}
	return Verdict{Stalled, evidence}
}

// LacksNodes reports whether fewer than minNodes nodes are Ready.
func (v PoolView) LacksNodes() bool { return v.ReadyNodes < v.Pool.Spec.MinNodes }

// RolledOut reports whether every node matches the current declaration.
func (v PoolView) RolledOut() bool {
	return v.Pool.Judged(v.Class) && meta.IsStatusConditionTrue(v.Pool.Status.Conditions, v1.ConditionRolledOut)
}

// Progress says how far the rollout has got and what holds it up.
func (v PoolView) Progress() string {
	status := &v.Pool.Status
	parts := []string{fmt.Sprintf("%d of %d nodes are up to date", status.UpToDate, status.Nodes)}
	if !v.RolledOut() {
		parts = append(parts, cmp.Or(status.Rollout.NextStep, message(status.Conditions, v1.ConditionRolledOut)))
	}
	for _, blocker := range status.Rollout.Blockers {
		parts = append(parts, fmt.Sprintf("%d blocked: %s", blocker.Nodes, blocker.Message))
	}
	return strings.Join(parts, "; ")
}

// JudgeClass says whether nodes can be launched from the class as it is declared now.
func JudgeClass(class *v1.EC2NodeClass) Verdict {
	conditions := class.Status.Conditions
	switch {
	case class.Status.ObservedGeneration != class.Generation:
		return Verdict{Working, "the controller has not yet acted on the latest change"}
	case meta.IsStatusConditionTrue(conditions, v1.ConditionReady):
		return Verdict{Reached, message(conditions, v1.ConditionReady)}
	case meta.IsStatusConditionTrue(conditions, v1.ConditionStalled):
		return Verdict{Stalled, message(conditions, v1.ConditionStalled)}
	}
	return Verdict{Working, message(conditions, v1.ConditionReady)}
}

// JudgeClassRollout says, besides, whether every node of the class's pools matches its declaration.
func JudgeClassRollout(class *v1.EC2NodeClass) Verdict {
	conditions := class.Status.Conditions
	switch usable := JudgeClass(class); {
	case usable.Outcome != Reached, meta.IsStatusConditionTrue(conditions, v1.ConditionRolledOut):
		return usable
	case meta.IsStatusConditionTrue(conditions, v1.ConditionStalled):
		return Verdict{Stalled, message(conditions, v1.ConditionStalled)}
	case ClassPhase(class).Held():
		return Verdict{Held, message(conditions, v1.ConditionRolledOut)}
	}
	return Verdict{Working, message(conditions, v1.ConditionRolledOut)}
}

// ClassPhase is the phase of the rollout that the class reports first, which is a failed one if there is any.
func ClassPhase(class *v1.EC2NodeClass) v1.RolloutPhase {
	if condition := meta.FindStatusCondition(class.Status.Conditions, v1.ConditionRolledOut); condition != nil {
		return v1.RolloutPhase(condition.Reason)
	}
	return ""
}

func message(conditions []metav1.Condition, conditionType string) string {
	if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil {
		return cmp.Or(condition.Message, condition.Reason)
	}
	return "the controller has not reported yet"
}
