package instances

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
)

var (
	// ErrNotFound means that EC2 does not know the instance: it is long gone, or
	// younger than VisibilityLag.
	ErrNotFound = errors.New("EC2 does not list the instance")
	// ErrNotOwned means that the instance's tags name another cluster, or none.
	ErrNotOwned = errors.New("the instance is not tagged for this cluster")
)

// Ownership is what EC2 says of some instances. One that it does not list is in neither field.
type Ownership struct {
	// Owned holds this cluster's instances by ID, terminated ones included.
	Owned map[string]Instance
	// NotOwned holds the IDs of the others.
	NotOwned sets.Set[string]
}

// Lookup reads the instances' own tags. Whatever terminates or tags an instance calls it first, since an ID
// proves nothing: a claim may come from another cluster's backup, and IAM knows a cluster by its name alone.
func (s *Service) Lookup(ctx context.Context, ids ...string) (Ownership, error) {
	o := Ownership{Owned: make(map[string]Instance, len(ids)), NotOwned: sets.New[string]()}
	for chunk := range slices.Chunk(ids, aws.MaxFilterValues) {
		// A filter omits an unknown ID, where InstanceIds would fail the whole call.
		found, err := Describe(ctx, s.ec2, aws.Filter("instance-id", chunk[0], chunk[1:]...))
		if err != nil {
			return Ownership{}, err
		}
		for _, instance := range found {
			if s.identity.Owns(instance.Tags) {
				o.Owned[instance.ID] = instance
			} else if !tagsMayBeHidden(instance) {
				o.NotOwned.Insert(instance.ID)
			}
		}
	}
	return o, nil
}

// tagsMayBeHidden reports whether the lack of a cluster's tag proves nothing. EC2 can list
// a new instance before its tags, and a terminated one after them.
func tagsMayBeHidden(i Instance) bool {
	newOrGone := i.Terminated() || time.Since(i.LaunchedAt) < VisibilityLag
	return i.Tags[v1.TagClusterUID] == "" && newOrGone
}

// check returns nil if the instance is this cluster's, and otherwise why it must be left alone.
func (o Ownership) check(id string) error {
	if o.NotOwned.Has(id) {
		return ErrNotOwned
	}
	if _, owned := o.Owned[id]; !owned {
		return ErrNotFound
	}
	return nil
}
