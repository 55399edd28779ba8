package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// Kubernetes' own defaults.
const (
	defaultTolerationSeconds = 300
	defaultBackoffLimit      = 6
	defaultRollingShare      = "25%"
	defaultProbePeriod       = 10
	defaultProbeFailures     = 3
)

// admit applies the defaults and the admission plugins of the built-in kinds.
func admit(obj client.Object) {
	switch o := obj.(type) {
	case *corev1.Pod:
		defaultPodSpec(&o.Spec)
		o.Status.Phase = cmp.Or(o.Status.Phase, corev1.PodPending)
		for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
			if !Tolerated(o.Spec.Tolerations, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}) {
				o.Spec.Tolerations = append(slices.Clip(o.Spec.Tolerations), corev1.Toleration{
					Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(defaultTolerationSeconds)),
				})
			}
		}
	case *appsv1.Deployment:
		defaultPodSpec(&o.Spec.Template.Spec)
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, new(int32(1)))
		strategy := &o.Spec.Strategy
		strategy.Type = cmp.Or(strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
		if strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
			rolling := cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
			rolling.MaxSurge = cmp.Or(rolling.MaxSurge, new(intstr.FromString(defaultRollingShare)))
			rolling.MaxUnavailable = cmp.Or(rolling.MaxUnavailable, new(intstr.FromString(defaultRollingShare)))
			strategy.RollingUpdate = rolling
		}
	case *appsv1.ReplicaSet:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, new(int32(1)))
	case *appsv1.StatefulSet:
		defaultPodSpec(&o.Spec.Template.Spec)
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, new(int32(1)))
		o.Spec.PodManagementPolicy = cmp.Or(o.Spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
		if o.Spec.UpdateStrategy.Type == "" {
			o.Spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
			o.Spec.UpdateStrategy.RollingUpdate = cmp.Or(o.Spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))})
		}
	case *appsv1.DaemonSet:
		defaultPodSpec(&o.Spec.Template.Spec)
	case *batchv1.Job:
		if o.Spec.Parallelism == nil {
			o.Spec.Parallelism = new(int32(1))
			o.Spec.Completions = cmp.Or(o.Spec.Completions, new(int32(1)))
		}
		o.Spec.BackoffLimit = cmp.Or(o.Spec.BackoffLimit, new(int32(defaultBackoffLimit)))
	}
}

func defaultPodSpec(spec *corev1.PodSpec) {
	spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyAlways)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	spec.TerminationGracePeriodSeconds = cmp.Or(spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	for _, c := range spec.Containers {
		for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
			if probe != nil {
				probe.PeriodSeconds = cmp.Or(probe.PeriodSeconds, defaultProbePeriod)
				probe.FailureThreshold = cmp.Or(probe.FailureThreshold, defaultProbeFailures)
				probe.SuccessThreshold = cmp.Or(probe.SuccessThreshold, 1)
				probe.TimeoutSeconds = cmp.Or(probe.TimeoutSeconds, 1)
			}
		}
	}
}

// declaredKinds are the schemas of the kinds that users write.
var declaredKinds = sync.OnceValues(func() (map[reflect.Type]*schema.Kind, error) {
	kinds := map[reflect.Type]*schema.Kind{}
	for _, t := range []reflect.Type{reflect.TypeFor[*v1.NodePool](), reflect.TypeFor[*v1.EC2NodeClass](), reflect.TypeFor[*v1.ClusterSettings]()} {
		kind, err := schema.Load(t.Elem().Name())
		if err != nil {
			return nil, err
		}
		kinds[t] = kind
	}
	return kinds, nil
})

// admitDeclared validates and defaults the spec of a pool, a class or the settings by its CRD.
func admitDeclared(ctx context.Context, obj client.Object) error {
	kinds, err := declaredKinds()
	kind := kinds[reflect.TypeOf(obj)]
	if kind == nil {
		return err
	}
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(field(obj, "Spec").Addr().Interface())
	if err != nil {
		return err
	}
	declared := kind.Object(obj.GetName(), spec)
	if problems := kind.Validate(ctx, declared); len(problems) > 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("%s %s is invalid: %v", kind.Name, obj.GetName(), problems))
	}
	defaulted := empty(obj)
	if err := kind.Decode(declared, defaulted); err != nil {
		return err
	}
	field(obj, "Spec").Set(field(defaulted, "Spec"))
	return nil
}

// field returns a top-level field of an object. It is not valid if the kind has none of that name.
func field(obj runtime.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func empty(like client.Object) client.Object {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
}
