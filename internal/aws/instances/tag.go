package instances

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/tenon-sh/tenon/internal/aws"
)

// maxIDs is the most resources that one tag or terminate call takes.
const maxIDs = 1000

// Tag sets and removes tags on instances, and on the volumes and network
// interfaces that they were launched with. Other keys are left alone. It fails,
// having changed nothing, while EC2 does not list one of the instances.
func (s *Service) Tag(ctx context.Context, ids []string, set map[string]string, remove []string) error {
	if len(set)+len(remove) == 0 {
		return nil
	}
	found, err := s.Get(ctx, ids...)
	if err != nil {
		return err
	}
	var resources []string
	for _, id := range ids {
		instance, ok := found[id]
		if !ok {
			return fmt.Errorf("tag %s: %w", id, ErrNotFound)
		}
		if !instance.Ended() {
			resources = append(append(resources, id), instance.Attached...)
		}
	}
	for chunk := range slices.Chunk(resources, maxIDs) {
		if err := s.retag(ctx, chunk, set, remove); err != nil {
			return err
		}
	}
	return nil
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
