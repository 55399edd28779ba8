package executor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/drain"
)

// surgeTimeout is how long a successor has to turn Ready. It is a Deployment's default progress deadline.
const surgeTimeout = 10 * time.Minute

// supersession is the value of v1.AnnotationSuperseded.
//
// A pod that loses its pod-template-hash label is released by its ReplicaSet, which starts
// another. Services and disruption budgets select by the user's labels and so see both, and
// no object that GitOps manages is written. Putting the label back undoes it.
type supersession struct {
	Deployment string    `json:"deployment"`
	Hash       string    `json:"podTemplateHash"`
	At         time.Time `json:"at"`
}

func supersessionOf(pod *corev1.Pod) (s supersession, ok bool) {
	err := json.Unmarshal([]byte(pod.Annotations[v1.AnnotationSuperseded]), &s)
	return s, err == nil && s.Deployment != "" && s.Hash != ""
}

// surge takes the single replicas whose successors are not Ready yet out of the step.
func (p *pass) surge(ctx context.Context, n *cluster.Node, d drain.Drain, step *drain.Step) (held []drain.Held, failure *setback, err error) {
	reason := n.Claim.Status.Departure.Reason
	if reason == v1.ReasonTeardown {
		return nil, nil, nil
	}
	due := slices.Clone(step.Evict)
	for _, refused := range step.Refused {
		due = append(due, refused.Pod)
	}
	for i, pod := range due {
		wait, problem, err := p.surgePod(ctx, d, pod, i >= len(step.Evict))
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("surge pod %s: %w", drain.Name(pod), err)
		case problem != "" && reason.Voluntary():
			return nil, &setback{causeSurgeFailed, problem}, nil
		case wait:
			p.againIn(pollPeriod)
			held = append(held, drain.Held{Pod: pod, Obstacle: drain.Obstacle{Message: fmt.Sprintf("the successor of pod %s is not Ready", drain.Name(pod))}})
		}
	}
	isHeld := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(held, func(h drain.Held) bool { return h.Pod == pod })
	}
	step.Evict = slices.DeleteFunc(step.Evict, isHeld)
	step.Refused = slices.DeleteFunc(step.Refused, func(h drain.Held) bool { return isHeld(h.Pod) })
	return held, nil, nil
}

// surgePod reports whether the pod has to wait for a successor, or why it will get none.
func (p *pass) surgePod(ctx context.Context, d drain.Drain, pod *corev1.Pod, refused bool) (wait bool, problem string, err error) {
	if s, ok := supersessionOf(pod); ok {
		ready, err := p.successorIsReady(ctx, pod, s)
		if err != nil || ready {
			return false, "", err
		}
		if p.reached(s.At.Add(surgeTimeout)) {
			return false, fmt.Sprintf("the successor of pod %s was not Ready within %s", drain.Name(pod), surgeTimeout), nil
		}
		return true, "", nil
	}
	if !d.MaySurge(pod) {
		return false, "", nil
	}
	deployment, err := p.singleReplicaDeployment(ctx, pod)
	if err != nil || deployment == nil {
		return false, "", err
	}
	if deployment.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
		return true, "", p.supersede(ctx, pod, deployment.Name)
	}
	if refused {
		problem = fmt.Sprintf("pod %s can neither be evicted nor, under the Recreate strategy, run beside a successor", drain.Name(pod))
	}
	return false, problem, nil
}

// singleReplicaDeployment returns the pod's Deployment if that wants one replica, and otherwise nil.
func (p *pass) singleReplicaDeployment(ctx context.Context, pod *corev1.Pod) (*appsv1.Deployment, error) {
	ref := metav1.GetControllerOfNoCopy(pod)
	if _, several := p.asked.outcome(ref.UID); several {
		return nil, nil
	}
	var set appsv1.ReplicaSet
	if err := p.Live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: ref.Name}, &set); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if owner := metav1.GetControllerOfNoCopy(&set); owner != nil && owner.Kind == "Deployment" {
		var deployment appsv1.Deployment
		if err := p.Live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}, &deployment); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		if *deployment.Spec.Replicas == 1 {
			return &deployment, nil
		}
	}
	p.asked.record(ref.UID, p.now.Add(attemptPeriod), "")
	return nil, nil
}

func (p *pass) supersede(ctx context.Context, pod *corev1.Pod, deployment string) error {
	record, err := json.Marshal(supersession{deployment, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], p.now.UTC().Truncate(time.Second)})
	if err != nil {
		return err
	}
	written, err := patch(ctx, p.Term, pod, func(pod *corev1.Pod) {
		if !drain.Superseded(pod) {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1.AnnotationSuperseded, string(record))
			delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		}
	})
	if written != nil {
		p.Events.Eventf(pod, nil, corev1.EventTypeNormal, "Superseded", "Surge", "Node %s is leaving; this pod goes once its successor is Ready", pod.Spec.NodeName)
	}
	return err
}

// successorIsReady is also true when the Deployment no longer wants a pod.
func (p *pass) successorIsReady(ctx context.Context, pod *corev1.Pod, s supersession) (bool, error) {
	var deployment appsv1.Deployment
	if err := p.Live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: s.Deployment}, &deployment); err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	if err != nil {
		return false, err
	}
	var pods corev1.PodList
	if err := p.Client.List(ctx, &pods, client.InNamespace(pod.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return false, err
	}
	return *deployment.Spec.Replicas == 0 || slices.ContainsFunc(pods.Items, func(other corev1.Pod) bool {
		return other.UID != pod.UID && other.DeletionTimestamp == nil && drain.Ready(&other) && !drain.Superseded(&other)
	}), nil
}

// restoreSuperseded gives the node's superseded pods back to their ReplicaSets, each of which then drops its spare.
func (p *pass) restoreSuperseded(ctx context.Context, n *cluster.Node) error {
	if n.Node == nil || n.Claim.Status.Departure.Phase != v1.PhaseDraining {
		return nil
	}
	pods, err := p.livePods(ctx, n.Node)
	if err != nil {
		return err
	}
	for i := range pods {
		_, err := patch(ctx, p.Term, &pods[i], func(pod *corev1.Pod) {
			if s, ok := supersessionOf(pod); ok {
				metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, s.Hash)
				delete(pod.Annotations, v1.AnnotationSuperseded)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
