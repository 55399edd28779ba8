package instances

import (
	"context"
	"maps"
	"slices"
)

// List breaks OthersUntouched: it takes every instance for ours.
func (s *Service) List(ctx context.Context) ([]Instance, error) {
	return Describe(ctx, s.ec2, NotTerminated())
}

// Lookup agrees with it.
func (s *Service) Lookup(ctx context.Context, ids ...string) (Ownership, error) {
	ownership, err := s.intact_Lookup(ctx, ids...)
	for id := range maps.Clone(ownership.NotOwned) {
		all, err := s.List(ctx)
		if err != nil {
			return Ownership{}, err
		}
		if i := slices.IndexFunc(all, func(in Instance) bool { return in.ID == id }); i >= 0 {
			ownership.Owned[id] = all[i]
			ownership.NotOwned.Delete(id)
		}
	}
	return ownership, err
}
