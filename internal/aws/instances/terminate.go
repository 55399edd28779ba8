package instances

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/tenon-sh/tenon/internal/aws"
)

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
// It leaves alone any that EC2 does not list as this cluster's.
func (s *Service) TerminateAll(ctx context.Context, ids []string) map[string]error {
	failed := map[string]error{}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	ownership, lookupErr := s.Lookup(ctx, ids...)
	var owned []string
	for _, id := range ids {
		if err := cmp.Or(lookupErr, ownership.check(id)); err != nil {
			failed[id] = fmt.Errorf("terminate %s: %w", id, err)
		} else {
			owned = append(owned, id)
		}
	}
	for chunk := range slices.Chunk(owned, maxIDs) {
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
	if code == "InvalidInstanceID.NotFound" {
		err = ErrNotFound
	}
	for _, id := range ids {
		failed[id] = fmt.Errorf("terminate %s: %w", id, err)
	}
}
