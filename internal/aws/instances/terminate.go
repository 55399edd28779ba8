package instances

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/tenon-sh/tenon/internal/aws"
)

// ErrNotFound means that EC2 does not know the instance: it is long gone, or
// younger than VisibilityLag.
var ErrNotFound = errors.New("EC2 does not list the instance")

// terminator gathers the requests that arrive while a call is in flight into the next call.
type terminator struct {
	sending sync.Mutex

	mu      sync.Mutex
	waiting *terminations
}

type terminations struct {
	ids []string
	// failed is nil until the batch has been sent.
	failed map[string]error
}

// Terminate terminates an instance. It can be repeated, and concurrent callers share calls.
func (s *Service) Terminate(ctx context.Context, id string) error {
	t := &s.terminator
	t.mu.Lock()
	if t.waiting == nil {
		t.waiting = &terminations{}
	}
	batch := t.waiting
	batch.ids = append(batch.ids, id)
	t.mu.Unlock()

	t.sending.Lock()
	defer t.sending.Unlock()
	if batch.failed == nil {
		t.mu.Lock()
		t.waiting = nil
		t.mu.Unlock()
		batch.failed = s.TerminateAll(ctx, batch.ids)
	}
	return batch.failed[id]
}

// TerminateAll terminates instances in as few calls as it can, and returns the errors by ID.
func (s *Service) TerminateAll(ctx context.Context, ids []string) map[string]error {
	failed := map[string]error{}
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), maxIDs) {
		s.terminate(ctx, chunk, failed)
	}
	return failed
}

func (s *Service) terminate(ctx context.Context, ids []string, failed map[string]error) {
	_, err := s.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids})
	if err == nil {
		return
	}
	code := aws.Code(err)
	// One unknown, protected or forbidden instance fails a whole call, so halve it until that one stands alone.
	if len(ids) > 1 && (strings.HasPrefix(code, "InvalidInstanceID.") || code == "OperationNotPermitted" || aws.IsDenial(code)) {
		s.terminate(ctx, ids[:len(ids)/2], failed)
		s.terminate(ctx, ids[len(ids)/2:], failed)
		return
	}
	if code == "InvalidInstanceID.NotFound" || (aws.IsDenial(code) && s.forgotten(ctx, ids[0])) {
		err = ErrNotFound
	}
	for _, id := range ids {
		failed[id] = fmt.Errorf("terminate %s: %w", id, err)
	}
}

// forgotten reports whether EC2 no longer lists an instance. It then has no tags either,
// so a policy that is scoped by them denies the call instead of EC2 saying that it is gone.
func (s *Service) forgotten(ctx context.Context, id string) bool {
	found, err := Describe(ctx, s.ec2, aws.Filter("instance-id", id))
	return err == nil && len(found) == 0
}
