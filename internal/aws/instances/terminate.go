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

// terminateBatcher gathers the requests that arrive while a call is in flight into the next call.
type terminateBatcher struct {
	// sending is held by the caller that sends a batch. The other callers wait on it, and then find their result.
	sending sync.Mutex

	mu sync.Mutex
	// next is the batch that new requests join. mu guards it.
	next *terminateBatch
}

type terminateBatch struct {
	ids []string
	// failed is nil until the batch has been sent.
	failed map[string]error
}

// Terminate terminates an instance. It can be repeated, and concurrent callers share calls.
func (s *Service) Terminate(ctx context.Context, id string) error {
	b := &s.batcher
	b.mu.Lock()
	if b.next == nil {
		b.next = &terminateBatch{}
	}
	batch := b.next
	batch.ids = append(batch.ids, id)
	b.mu.Unlock()

	b.sending.Lock()
	defer b.sending.Unlock()
	if batch.failed == nil {
		b.mu.Lock()
		b.next = nil
		b.mu.Unlock()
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
	// One unknown, protected or forbidden instance fails a whole call, so bisect until that one is alone.
	causedByOne := strings.HasPrefix(code, "InvalidInstanceID.") || code == "OperationNotPermitted" || aws.IsDenial(code)
	if len(ids) > 1 && causedByOne {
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
