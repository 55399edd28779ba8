package main

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	appName  = "web"
	podCPU   = "600m"
	replicas = 12
	// minAvailable spares one pod, so a single crash uses the whole budget up.
	minAvailable = replicas - 1
)

func appSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": appName}}
}

func deployment() *appsv1.Deployment {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(podCPU), corev1.ResourceMemory: resource.MustParse("512Mi")}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: appName},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(replicas)),
			Selector: appSelector(),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: appSelector().MatchLabels},
				Spec: corev1.PodSpec{Containers: []corev1.Container{
					{Name: appName, Image: "example.com/web", Resources: corev1.ResourceRequirements{Requests: requests}},
				}},
			},
		},
	}
}

func disruptionBudget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: appName},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: appSelector(), MinAvailable: new(intstr.FromInt32(minAvailable))},
	}
}
