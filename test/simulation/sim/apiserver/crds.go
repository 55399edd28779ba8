package apiserver

import (
	"reflect"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func crdName(kind string) string { return v1.Plural(kind) + "." + v1.Group }

// CRD returns the CRD of one of Tenon's kinds, or nil. Only its metadata is simulated.
func (s *Store) CRD(kind string) *metav1.PartialObjectMetadata {
	return Get[*metav1.PartialObjectMetadata](s, "", crdName(kind))
}

// InstallCRD creates the CRD of one of Tenon's kinds. Its finalizer stands for the API server's own.
func (w Writer) InstallCRD(kind string) {
	w.commit(Created, nil, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Name: crdName(kind), UID: types.UID("crd-" + strconv.FormatUint(w.version, 10)), CreationTimestamp: Now(),
		Finalizers: []string{"customresourcecleanup.apiextensions.k8s.io"},
	}})
}

// served refuses a new object of a kind whose CRD is deleted.
func (s *Store) served(obj client.Object) error {
	kind := reflect.TypeOf(obj).Elem().Name()
	if crd := s.CRD(kind); v1.Plural(kind) != "" && (crd == nil || crd.DeletionTimestamp != nil) {
		return apierrors.NewMethodNotSupported(resourceOf(obj), "create")
	}
	return nil
}
