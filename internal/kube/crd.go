package kube

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// CRD is the metadata of a CustomResourceDefinition. It is empty if there is none.
type CRD struct{ metav1.ObjectMeta }

// ReadCRD reads the CRD of one of Tenon's kinds from the API server.
func ReadCRD(ctx context.Context, apiReader client.Reader, kind string) (CRD, error) {
	stored := &metav1.PartialObjectMetadata{}
	stored.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	err := apiReader.Get(ctx, client.ObjectKey{Name: v1.Plural(kind) + "." + v1.Group}, stored)
	if err != nil && !apierrors.IsNotFound(err) {
		return CRD{}, fmt.Errorf("read the CRD of %s: %w", kind, err)
	}
	return CRD{stored.ObjectMeta}, nil
}

// Deleted reports whether the CRD is gone or going.
func (c CRD) Deleted() bool { return c.UID == "" || c.DeletionTimestamp != nil }

// CausedDeletionOf reports whether an object was deleted with its CRD, and so not because anyone wanted its nodes gone.
// A CRD is marked before its objects are, so read it after seeing the object's deletion.
func (c CRD) CausedDeletionOf(obj metav1.Object) bool {
	deleted := obj.GetDeletionTimestamp()
	if deleted == nil {
		return false
	}
	// An object outlives its CRD in a cache, and in etcd if the CRD's finalizer is removed by hand.
	outlived := obj.GetCreationTimestamp().Time.Before(c.CreationTimestamp.Time) && !c.CreationTimestamp.Before(deleted)
	return c.Deleted() || outlived
}

// DeletedWithCRD is CausedDeletionOf for an object of the kind. It reads the CRD only if the object is deleted.
func DeletedWithCRD(ctx context.Context, apiReader client.Reader, kind string, obj metav1.Object) (bool, error) {
	if obj.GetDeletionTimestamp() == nil {
		return false, nil
	}
	crd, err := ReadCRD(ctx, apiReader, kind)
	return err == nil && crd.CausedDeletionOf(obj), err
}
