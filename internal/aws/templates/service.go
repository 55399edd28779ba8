// Package templates keeps the launch templates that Tenon launches from, and reads those of users.
// Start with Service.Ensure. derive.go builds a template's data, and base.go reads the user's template that it starts from.
package templates

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/singleflight"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
)

// pageSize is the most that DescribeLaunchTemplates accepts.
const pageSize = 200

// ErrQuota means that EC2 takes no further template.
var ErrQuota = errors.New("the account has reached its quota of launch templates in this region; delete some that are unused")

// Service creates a cluster's templates on demand. Each has one version and belongs to one
// revision. It holds no image, so that one serves all architectures. Service is safe for concurrent use.
type Service struct {
	ec2      *ec2.Client
	identity aws.Identity
	inFlight singleflight.Group

	mu     sync.Mutex
	listed bool
	// exists holds the templates that are known to exist, by name. Entries do not expire: a launch that misses its
	// template calls Forget.
	exists map[string]Owner
}

// New returns a service that has made no call yet.
func New(clients *aws.Clients, identity aws.Identity) *Service {
	return &Service{ec2: clients.EC2, identity: identity, exists: map[string]Owner{}}
}

// Ensure returns the name of the template for a variant of a revision, creating it unless it is known to exist.
func (s *Service) Ensure(ctx context.Context, rev *v1.NodePoolRevision, v Variant) (string, error) {
	p := paramsOf(&rev.Spec, v)
	name := p.name(s.identity, rev.Name)
	if s.known(name) {
		return name, nil
	}
	if err := s.listOnce(ctx); err != nil {
		return "", err
	}
	_, err, _ := s.inFlight.Do(name, func() (any, error) {
		if s.known(name) {
			return nil, nil
		}
		return nil, s.create(ctx, name, rev, p)
	})
	if err != nil {
		return "", err
	}
	return name, nil
}

// Forget makes the next Ensure create a template that EC2 no longer finds.
func (s *Service) Forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.exists, name)
}

func (s *Service) known(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.exists[name]
	return ok
}

// listOnce fills exists on first use. Otherwise a restarted controller would try to create every template again.
func (s *Service) listOnce(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listed {
		return nil
	}
	ours, err := s.list(ctx)
	if err != nil {
		return err
	}
	maps.Copy(s.exists, ours)
	s.listed = true
	return nil
}

func (s *Service) create(ctx context.Context, name string, rev *v1.NodePoolRevision, p templateParams) error {
	base := &Base{}
	if from := rev.Spec.Resolved.LaunchTemplate; from != nil {
		var err error
		if base, err = ReadBase(ctx, s.ec2, v1.LaunchTemplateReference{ID: from.ID, Version: fmt.Sprint(from.Version)}); err != nil {
			return err
		}
	}
	data, err := derive(base, &rev.Spec, p)
	if err != nil {
		return err
	}
	tags := s.identity.Tags()
	tags[v1.TagNodePool] = rev.Spec.NodePool
	tags[v1.TagNodeClass] = rev.Spec.Template.Spec.NodeClassRef.Name
	tags[v1.TagRevision] = rev.Name
	maps.Copy(tags, rev.Spec.Class.Tags)
	_, err = s.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name,
		LaunchTemplateData: data,
		TagSpecifications:  []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeLaunchTemplate, Tags: aws.EC2Tags(tags)}},
	})
	code := aws.Code(err)
	if isQuotaError(code) {
		return fmt.Errorf("%w (%s)", ErrQuota, code)
	}
	if err != nil && code != "InvalidLaunchTemplateName.AlreadyExistsException" {
		return fmt.Errorf("create launch template %s: %w", name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exists[name] = ownerOf(tags)
	return nil
}

// isQuotaError goes by the form of EC2's other quota errors, since it does not document this one.
func isQuotaError(code string) bool {
	return strings.HasSuffix(code, "LimitExceeded") && code != "RequestLimitExceeded" && code != "TagLimitExceeded"
}

// Owner says what a template was made for.
type Owner struct {
	Pool, Class, Revision string
}

func ownerOf(tags map[string]string) Owner {
	return Owner{Pool: tags[v1.TagNodePool], Class: tags[v1.TagNodeClass], Revision: tags[v1.TagRevision]}
}

// Prune deletes the cluster's templates for which keep returns false. It lists the templates before it calls keep, so
// a keep that reads current state knows the revision of every listed template.
func (s *Service) Prune(ctx context.Context, keep func(Owner) bool) error {
	ours, err := s.list(ctx)
	if err != nil {
		return err
	}
	// EC2's list may not show the newest ones yet.
	s.mu.Lock()
	maps.Copy(ours, s.exists)
	s.mu.Unlock()

	var errs []error
	for name, owner := range ours {
		if keep(owner) {
			continue
		}
		_, err := s.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: &name})
		if err != nil && !isNotFound(err) {
			errs = append(errs, fmt.Errorf("delete launch template %s: %w", name, err))
		}
		s.Forget(name)
	}
	return errors.Join(errs...)
}

// DeletePool deletes every template of a pool.
func (s *Service) DeletePool(ctx context.Context, pool string) error {
	return s.Prune(ctx, func(o Owner) bool { return o.Pool != pool })
}

// list returns the cluster's templates by name.
func (s *Service) list(ctx context.Context) (map[string]Owner, error) {
	ours := map[string]Owner{}
	pages := ec2.NewDescribeLaunchTemplatesPaginator(s.ec2, &ec2.DescribeLaunchTemplatesInput{
		Filters: s.identity.Filters(), MaxResults: new(int32(pageSize)),
	})
	listed, err := aws.Collect(ctx, pages, func(p *ec2.DescribeLaunchTemplatesOutput) []ec2types.LaunchTemplate { return p.LaunchTemplates })
	if err != nil {
		return nil, fmt.Errorf("list launch templates: %w", err)
	}
	for _, t := range listed {
		if tags := aws.TagMap(t.Tags); s.identity.Owns(tags) {
			ours[awssdk.ToString(t.LaunchTemplateName)] = ownerOf(tags)
		}
	}
	return ours, nil
}

func isNotFound(err error) bool {
	switch aws.Code(err) {
	case "InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateId.Malformed",
		"InvalidLaunchTemplateName.NotFoundException", "InvalidLaunchTemplateId.VersionNotFound":
		return true
	}
	return false
}
