package crossplane

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	xpv1 "github.com/tenon-sh/tenon/crossplane/v1"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

// Why a managed resource is not Ready, besides Crossplane's own reasons.
const (
	reasonProgressing xpv2.ConditionReason = "Progressing"
	reasonHeld        xpv2.ConditionReason = "Held"
	reasonStalled     xpv2.ConditionReason = "Stalled"
	reasonRolledBack  xpv2.ConditionReason = "RolledBack"
)

// judge turns a stored object into atProvider and the Ready condition.
type judge func(context.Context, *apply.Cluster, apply.Object) (xpv1.Observation, xpv2.Condition, error)

func judges() map[string]judge {
	return map[string]judge{v1.KindNodePool: judgePool, v1.KindEC2NodeClass: judgeClass, v1.KindClusterSettings: judgeSettings}
}

func judgePool(ctx context.Context, cluster *apply.Cluster, stored apply.Object) (xpv1.Observation, xpv2.Condition, error) {
	view, err := cluster.ViewPool(ctx, stored.GetName())
	if err != nil {
		return xpv1.Observation{}, xpv2.Condition{}, err
	}
	status := view.Pool.Status
	rollout := status.Rollout
	return xpv1.Observation{
		Counts: &status.NodeCounts, NodeClass: view.Pool.Spec.Template.Spec.NodeClassRef.Name,
		CostPerHour: status.CostPerHour, Warnings: status.Warnings,
		Rollout: &xpv1.RolloutObservation{
			Phase: string(rollout.Phase), NextStep: rollout.NextStep,
			TargetRevision: rollout.TargetRevision, StableRevision: rollout.StableRevision,
			Wave: rollout.Wave, Waves: int32(len(rollout.Waves)), EstimatedEnd: rollout.EstimatedEnd,
		},
	}, poolReadiness(view), nil
}

func poolReadiness(view apply.PoolView) xpv2.Condition {
	verdict := view.Judge(apply.GoalRollout)
	ready := readiness(verdict, view.Pool.Status.Rollout.Phase)
	if verdict.Outcome == apply.Working && !view.Leader.Held {
		ready.Message += "; no controller is running, so set runController in the config or install the chart"
	}
	return ready
}

// judgeClass waits for the pools' rollouts too. An edit reaches the resources of the pools later than
// that of the class, so a composite would else be Ready in between.
func judgeClass(_ context.Context, _ *apply.Cluster, stored apply.Object) (xpv1.Observation, xpv2.Condition, error) {
	var class v1.EC2NodeClass
	err := stored.Into(&class)
	verdict := apply.JudgeClassRollout(&class)
	if stored.Deleting() {
		verdict = apply.Verdict{Outcome: apply.Stalled, Message: "the class is being deleted"}
	}
	return xpv1.Observation{Counts: &class.Status.NodeCounts, Warnings: class.Status.Warnings}, readiness(verdict, apply.ClassPhase(&class)), err
}

func judgeSettings(_ context.Context, _ *apply.Cluster, stored apply.Object) (xpv1.Observation, xpv2.Condition, error) {
	var settings v1.ClusterSettings
	err := stored.Into(&settings)
	switch ready := meta.FindStatusCondition(settings.Status.Conditions, v1.ConditionReady); {
	case ready == nil || settings.Status.ObservedGeneration != settings.Generation:
		return xpv1.Observation{}, notReady(reasonProgressing, "the controller has not yet acted on the latest change"), err
	case ready.Status != metav1.ConditionTrue:
		return xpv1.Observation{}, notReady(reasonStalled, ready.Message), err
	}
	return xpv1.Observation{}, xpv2.Available(), err
}

func readiness(verdict apply.Verdict, phase v1.RolloutPhase) xpv2.Condition {
	switch verdict.Outcome {
	case apply.Reached:
		return xpv2.Available()
	case apply.Held:
		return notReady(reasonHeld, verdict.Message)
	case apply.Stalled:
		if phase == v1.PhaseRollingBack || phase == v1.PhaseRolledBack {
			return notReady(reasonRolledBack, verdict.Message)
		}
		return notReady(reasonStalled, verdict.Message)
	}
	return notReady(reasonProgressing, verdict.Message)
}

func notReady(reason xpv2.ConditionReason, message string) xpv2.Condition {
	condition := xpv2.Unavailable().WithMessage(message)
	condition.Reason = reason
	return condition
}

func unapplied() xpv2.Condition {
	return notReady(reasonProgressing, "the declaration has not reached the target cluster yet")
}

func setReady(m resource.Managed, ready xpv2.Condition) {
	m.SetConditions(ready.WithObservedGeneration(m.GetGeneration()))
	m.(managedResource).GetResource().Status.ObservedGeneration = m.GetGeneration()
}

// unavailable keeps a resource that cannot be observed from staying Ready, and returns err.
func unavailable(m resource.Managed, err error) error {
	setReady(m, xpv2.Unavailable().WithMessage(err.Error()))
	return err
}
