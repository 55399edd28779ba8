package termination

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestOnlyPodsThatAreReplacedAlreadyAreLeftToKubernetes(t *testing.T) {
	stopping := func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: ct.Now()} }
	deployed := func(p *corev1.Pod) {
		ct.OwnedBy("ReplicaSet")(p)
		p.OwnerReferences[0].Name, p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "web-abc", "abc"
	}
	withVolume := func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	}
	pods := []*cluster.Pod{
		cluster.NewPod(ct.Pod("replaced", "1", deployed, stopping)),
		cluster.NewPod(ct.Pod("running", "1", deployed)),
		cluster.NewPod(ct.Pod("attached", "1", deployed, stopping, withVolume)),
		cluster.NewPod(ct.Pod("db-0", "1", ct.OwnedBy("StatefulSet"), stopping)),
	}
	assert.Equal(t, pods[1:], podsToDeleteWithNode(&cluster.Node{Pods: pods}))
}
