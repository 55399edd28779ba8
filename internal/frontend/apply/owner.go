package apply

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
)

// AnnotationOwner names the front end that manages an object. No other front end writes or deletes it.
const AnnotationOwner = "tenon.sh/owner"

// Owner identifies who declares an object, such as "terraform" or one Crossplane managed resource.
type Owner string

// Owner returns the object's owner, or "" for one that was written by hand or from Git.
func (o Object) Owner() Owner { return Owner(o.GetAnnotations()[AnnotationOwner]) }

// ConflictError says that an object has another owner.
type ConflictError struct {
	Kind, Name string
	Owner      Owner
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("%s %q is managed by %s; choose another name, or stop managing it there and remove its annotation %s",
		e.Kind, e.Name, e.Owner, AnnotationOwner)
}

// CheckOwner returns a *ConflictError if the object has an owner other than the given one.
func (o Object) CheckOwner(owner Owner) error {
	if current := o.Owner(); current != "" && current != owner {
		return &ConflictError{Kind: o.GetKind(), Name: o.GetName(), Owner: current}
	}
	return nil
}

func (o Object) annotate(key, value string) {
	o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{key: value}))
}
