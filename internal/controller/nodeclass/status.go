package nodeclass

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

// Reasons of a class's conditions, besides those of resolve.Problem and of rollouts.
const (
	reasonResolved     = "Resolved"
	reasonLastAnswer   = "UsingLastAnswer"
	reasonAccessDenied = "AccessDenied"
	reasonAWSError     = "AWSError"
	reasonInUse        = "InUse"
	reasonSettled      = "Settled"
)

// facts is what one reconcile has found out.
type facts struct {
	// look is nil while the clean-up of a deleted class is failing.
	look     *look
	pools    []*v1.NodePool
	deletion *deletion
}

// verdict is a reason and a message for a condition.
type verdict struct {
	reason, message string
	// needsPerson is false for what passes by itself.
	needsPerson bool
}

func judge(err error) verdict {
	if problem, ok := errors.AsType[*resolve.Problem](err); ok {
		return verdict{problem.Reason, problem.Message, true}
	}
	if _, denied := aws.Denied(err); denied {
		return verdict{reasonAccessDenied, aws.Explain(err), true}
	}
	return verdict{reasonAWSError, aws.Explain(err), false}
}

// write derives the class's whole status.
func (f facts) write(class *v1.EC2NodeClass, now time.Time) {
	status := &class.Status
	status.ObservedGeneration = class.Generation
	set := func(kind string, holds bool, v verdict) {
		c := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: v.reason, Message: v.message,
			ObservedGeneration: class.Generation, LastTransitionTime: metav1.NewTime(now),
		}
		if holds {
			c.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}

	// The first of these that needs a person is why the class is stalled, and the first of the rest what it is working on.
	var open []verdict
	if f.deletion != nil {
		open = append(open, f.deletion.verdict())
	}
	switch l := f.look; {
	case l == nil:
	case l.err == nil:
		status.Resolved, status.ResolvedGeneration = l.resolved.DeepCopy(), class.Generation
		status.Warnings, status.Prices = l.warnings, l.prices
		set(v1.ConditionResolved, true, verdict{reason: reasonResolved})
		set(v1.ConditionReady, true, verdict{reason: reasonResolved})
	case class.IsResolved():
		failure := judge(l.err)
		set(v1.ConditionResolved, false, failure)
		set(v1.ConditionReady, true, verdict{reason: reasonLastAnswer, message: "Nodes launch from the last good answer. " + failure.message})
		if failure.needsPerson {
			open = append(open, failure)
		}
	default:
		failure := judge(l.err)
		status.Warnings = nil
		set(v1.ConditionResolved, false, failure)
		set(v1.ConditionReady, false, failure)
		open = append(open, failure)
	}

	counts, rolledOut, needsPerson := rollout.ForClass(class, f.pools)
	status.NodeCounts = counts
	progress := verdict{rolledOut.Reason, rolledOut.Message, needsPerson}
	set(v1.ConditionRolledOut, rolledOut.Status == metav1.ConditionTrue, progress)
	if rolledOut.Status != metav1.ConditionTrue {
		open = append(open, progress)
	}

	stalled, reconciling := verdict{reason: reasonSettled}, verdict{reason: reasonSettled}
	i := slices.IndexFunc(open, func(v verdict) bool { return v.needsPerson })
	if i >= 0 {
		stalled, reconciling = open[i], verdict{reason: open[i].reason}
	} else if len(open) > 0 {
		reconciling = open[0]
	}
	set(v1.ConditionStalled, i >= 0, stalled)
	set(v1.ConditionReconciling, i < 0 && len(open) > 0, reconciling)
}

// notice is a change that deserves an event.
type notice struct {
	kind, reason, message string
}

func news(before, after *v1.EC2NodeClassStatus) []notice {
	var notices []notice
	was, is := meta.FindStatusCondition(before.Conditions, v1.ConditionResolved), meta.FindStatusCondition(after.Conditions, v1.ConditionResolved)
	if is != nil && is.Status == metav1.ConditionFalse && (was == nil || was.Message != is.Message) {
		notices = append(notices, notice{corev1.EventTypeWarning, is.Reason, is.Message})
	}
	for _, warning := range after.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			notices = append(notices, notice{corev1.EventTypeWarning, "ResolvedWithWarning", warning})
		}
	}
	if images := imagesOf(after); images != imagesOf(before) {
		notices = append(notices, notice{corev1.EventTypeNormal, "ImagesSelected", "Selected " + images})
	}
	return notices
}

func imagesOf(status *v1.EC2NodeClassStatus) string {
	if status.Resolved == nil {
		return ""
	}
	var names []string
	for _, ami := range status.Resolved.AMIs {
		name := ami.ID
		if ami.Release != "" {
			name = fmt.Sprintf("%s for Kubernetes %s", ami.Release, ami.KubeletVersion)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
