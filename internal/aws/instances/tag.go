package instances

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/tenon-sh/tenon/internal/aws"
)

// maxIDs is the most resources that one tag or terminate call takes.
const maxIDs = 1000

// TagLimitError names instances on which others' tags leave no room for Tenon's.
type TagLimitError struct{ IDs []string }

func (e *TagLimitError) Error() string {
	return fmt.Sprintf("%s would have over the %d tags that EC2 allows; remove some from the instance or from the class's spec.tags",
		strings.Join(e.IDs, ", "), aws.MaxTags)
}

// Tag sets and removes tags on instances, and on the volumes and network
// interfaces that they were launched with. Other keys are left alone. It fails,
// having changed nothing, unless EC2 lists each of the instances as this cluster's.
// After a *TagLimitError, all instances but those that it names are tagged.
func (s *Service) Tag(ctx context.Context, ids []string, set map[string]string, remove []string) error {
	if len(set)+len(remove) == 0 {
		return nil
	}
	ownership, err := s.Lookup(ctx, ids...)
	if err != nil {
		return err
	}
	var resources, full []string
	for _, id := range ids {
		if err := ownership.check(id); err != nil {
			return fmt.Errorf("tag %s: %w", id, err)
		}
		switch instance := ownership.Owned[id]; {
		case instance.Ended():
			continue
		case !withinTagLimit(instance.Tags, set, remove):
			full = append(full, id)
		default:
			resources = append(resources, id)
			resources = append(resources, instance.Attached...)
		}
	}
	for chunk := range slices.Chunk(resources, maxIDs) {
		if err := s.retag(ctx, chunk, set, remove); err != nil {
			return err
		}
	}
	if len(full) > 0 {
		return &TagLimitError{IDs: full}
	}
	return nil
}

// withinTagLimit reports whether a resource stays within EC2's limit on tags after the change. One that does not would
// fail the call for all.
func withinTagLimit(tags, set map[string]string, remove []string) bool {
	after := maps.Clone(tags)
	maps.DeleteFunc(after, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") || slices.Contains(remove, key) })
	maps.Copy(after, set)
	return len(after) <= aws.MaxTags
}

func (s *Service) retag(ctx context.Context, resources []string, set map[string]string, remove []string) error {
	// Removal goes first, to stay under the limit of 50 tags. DeleteTags with no keys would remove them all.
	if len(remove) > 0 {
		keys := make([]ec2types.Tag, len(remove))
		for i := range remove {
			keys[i].Key = &remove[i]
		}
		if _, err := s.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: resources, Tags: keys}); err != nil {
			return fmt.Errorf("remove tags: %w", err)
		}
	}
	if len(set) > 0 {
		if _, err := s.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: resources, Tags: aws.EC2Tags(set)}); err != nil {
			return fmt.Errorf("set tags: %w", err)
		}
	}
	return nil
}
