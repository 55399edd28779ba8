package sim

import (
	"strconv"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Create creates objects as a user would. Pools, classes and settings are validated and get their defaults.
func (c *Cluster) Create(objects ...client.Object) {
	c.T.Helper()
	for _, obj := range objects {
		require.NoError(c.T, c.Client.Create(c.T.Context(), obj))
	}
}

// Delete deletes objects as a user would. Their finalizers hold.
func (c *Cluster) Delete(objects ...client.Object) {
	c.T.Helper()
	for _, obj := range objects {
		require.NoError(c.T, c.Client.Delete(c.T.Context(), obj))
	}
}

// Vanish removes an object at once, without waiting for its finalizers.
func (c *Cluster) Vanish(obj client.Object) {
	c.T.Helper()
	obj = obj.DeepCopyObject().(client.Object)
	require.NoError(c.T, c.Client.Get(c.T.Context(), client.ObjectKeyFromObject(obj), obj))
	obj.SetFinalizers(nil)
	require.NoError(c.T, c.Client.Update(c.T.Context(), obj))
	require.NoError(c.T, client.IgnoreNotFound(c.Client.Delete(c.T.Context(), obj, client.GracePeriodSeconds(0))))
}

// Edit changes an object, other than its status.
func Edit[T client.Object](c *Cluster, name string, change func(T)) {
	c.T.Helper()
	obj := editable[T](c, name)
	change(obj)
	require.NoError(c.T, c.Client.Update(c.T.Context(), obj))
}

// EditStatus changes an object's status.
func EditStatus[T client.Object](c *Cluster, name string, change func(T)) {
	c.T.Helper()
	obj := editable[T](c, name)
	change(obj)
	require.NoError(c.T, c.Client.Status().Update(c.T.Context(), obj))
}

func editable[T client.Object](c *Cluster, name string) T {
	c.T.Helper()
	obj := Get[T](c, name)
	require.NotNil(c.T, obj, "there is no %T %s", obj, name)
	return obj.DeepCopyObject().(T)
}

// Scale sets the replicas of a Deployment or a StatefulSet.
func (c *Cluster) Scale(app string, replicas int32) {
	c.T.Helper()
	if Get[*appsv1.StatefulSet](c, app) != nil {
		Edit(c, app, func(set *appsv1.StatefulSet) { set.Spec.Replicas = &replicas })
		return
	}
	Edit(c, app, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })
}

// UseImage points a class at an image.
func (c *Cluster) UseImage(class string, image Image) {
	c.T.Helper()
	c.Note("class %s gets image %s", class, image)
	Edit(c, class, func(class *v1.EC2NodeClass) { SetImage(class, image) })
}

// Undo is `tenon rollout undo`.
func (c *Cluster) Undo(pool string) { c.request(pool, v1.AnnotationRolloutUndo) }

// Retry is `tenon rollout retry`.
func (c *Cluster) Retry(pool string) { c.request(pool, v1.AnnotationRolloutRetry) }

// Promote is `tenon rollout promote`.
func (c *Cluster) Promote(pool string) { c.request(pool, v1.AnnotationRolloutPromote) }

func (c *Cluster) request(pool, annotation string) {
	c.Note("pool %s gets %s", pool, annotation)
	Edit(c, pool, func(pool *v1.NodePool) {
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, annotation, strconv.Itoa(c.changes))
	})
}
