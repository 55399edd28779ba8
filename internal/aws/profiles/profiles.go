// Package profiles keeps the instance profiles that Tenon manages for the roles of classes.
// Start with Service.Ensure.
package profiles

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// Name returns the name of a class's profile for a role. Each role gets its own, because
// changing the role of a profile would change it under the nodes that run with it.
func Name(id aws.Identity, class, role string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s", pathPrefix(id), class, path.Base(role)))
	return fmt.Sprintf("tenon-%s-%x", class, digest[:10])
}

// pathPrefix is the IAM path of a cluster's profiles. IAM cannot list by tag, but it can by path.
func pathPrefix(id aws.Identity) string {
	digest := sha256.Sum256([]byte(id.Endpoint + "\n" + id.UID))
	return fmt.Sprintf("/tenon/%s/%x/", id.Region, digest[:10])
}

// Service creates and deletes one cluster's profiles.
type Service struct {
	iam      *iam.Client
	identity aws.Identity
}

// New returns a service that has made no call yet.
func New(clients *aws.Clients, identity aws.Identity) *Service {
	return &Service{iam: clients.IAM, identity: identity}
}

// Ensure makes the class's profile exist and hold the role. It finishes what an interrupted call began.
func (s *Service) Ensure(ctx context.Context, class, role string) error {
	name := Name(s.identity, class, role)
	role = path.Base(role)
	profile, err := s.get(ctx, name)
	if err == nil && profile == nil {
		profile = &iamtypes.InstanceProfile{}
		err = s.create(ctx, name, class)
	}
	if err != nil {
		return err
	}
	// IAM ignores case in the names of roles.
	if len(profile.Roles) == 1 && strings.EqualFold(awssdk.ToString(profile.Roles[0].RoleName), role) {
		return nil
	}
	if err := s.removeRoles(ctx, name, profile); err != nil {
		return err
	}
	_, err = s.iam.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &name, RoleName: &role})
	// IAM gives the same code for a profile that it does not show yet, which the next attempt finds.
	if isNotFound(err) && !strings.Contains(err.Error(), name) {
		return resolve.Problemf(resolve.ReasonRoleNotFound, "spec.role: the account has no IAM role %s; create it, or name another", role)
	}
	if err != nil {
		return fmt.Errorf("add role %s to instance profile %s: %w", role, name, err)
	}
	return nil
}

func (s *Service) create(ctx context.Context, name, class string) error {
	tags := s.identity.Tags()
	tags[v1.TagNodeClass] = class
	input := &iam.CreateInstanceProfileInput{InstanceProfileName: &name, Path: new(pathPrefix(s.identity) + class + "/")}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		input.Tags = append(input.Tags, iamtypes.Tag{Key: new(key), Value: new(tags[key])})
	}
	if _, err := s.iam.CreateInstanceProfile(ctx, input); err != nil && aws.Code(err) != "EntityAlreadyExists" {
		return fmt.Errorf("create instance profile %s: %w", name, err)
	}
	return nil
}

// Prune deletes the cluster's profiles for which keep returns false. It lists the profiles before it calls keep, so
// a keep that reads current state knows the class of every listed profile.
func (s *Service) Prune(ctx context.Context, keep func(class, profile string) bool) error {
	prefix := pathPrefix(s.identity)
	pages := iam.NewListInstanceProfilesPaginator(s.iam, &iam.ListInstanceProfilesInput{PathPrefix: &prefix})
	listed, err := aws.Collect(ctx, pages, func(p *iam.ListInstanceProfilesOutput) []iamtypes.InstanceProfile { return p.InstanceProfiles })
	if err != nil {
		return fmt.Errorf("list instance profiles: %w", err)
	}
	var errs []error
	for _, p := range listed {
		name := awssdk.ToString(p.InstanceProfileName)
		if class, ours := strings.CutPrefix(awssdk.ToString(p.Path), prefix); ours && !keep(strings.TrimSuffix(class, "/"), name) {
			errs = append(errs, s.Delete(ctx, name))
		}
	}
	return errors.Join(errs...)
}

// Delete deletes a profile if it exists and its tags say that it is this cluster's.
func (s *Service) Delete(ctx context.Context, name string) error {
	profile, err := s.get(ctx, name)
	if err != nil || profile == nil {
		return err
	}
	if !s.identity.Owns(Tags(profile)) {
		return nil
	}
	if err := s.removeRoles(ctx, name, profile); err != nil {
		return err
	}
	if _, err := s.iam.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name}); err != nil && !isNotFound(err) {
		return fmt.Errorf("delete instance profile %s: %w", name, err)
	}
	return nil
}

// get returns nil for a profile that does not exist.
func (s *Service) get(ctx context.Context, name string) (*iamtypes.InstanceProfile, error) {
	out, err := s.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if isNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read instance profile %s: %w", name, err)
	}
	return out.InstanceProfile, nil
}

// Check returns a *resolve.Problem unless a user's own profile exists and holds a role.
func (s *Service) Check(ctx context.Context, name string) error {
	profile, err := s.get(ctx, name)
	switch {
	case err != nil:
		return err
	case profile == nil:
		return resolve.Problemf(resolve.ReasonInstanceProfileNotFound,
			"spec.instanceProfile: the account has no instance profile %s; create it, or set spec.role and Tenon keeps one", name)
	case len(profile.Roles) == 0:
		return resolve.Problemf(resolve.ReasonRoleNotFound, "spec.instanceProfile: %s holds no role; add the nodes' role to it", name)
	}
	return nil
}

func (s *Service) removeRoles(ctx context.Context, name string, profile *iamtypes.InstanceProfile) error {
	for _, role := range profile.Roles {
		_, err := s.iam.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: role.RoleName})
		if err != nil && !isNotFound(err) {
			return fmt.Errorf("take the role out of instance profile %s: %w", name, err)
		}
	}
	return nil
}

func isNotFound(err error) bool { return aws.Code(err) == "NoSuchEntity" }

// Tags returns a profile's tags as a map.
func Tags(profile *iamtypes.InstanceProfile) map[string]string {
	tags := map[string]string{}
	for _, t := range profile.Tags {
		tags[awssdk.ToString(t.Key)] = awssdk.ToString(t.Value)
	}
	return tags
}
