package launch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
)

// maxOpenRecords keeps the ledger under a ConfigMap's 1 MiB: a record of 60 types in 6 zones takes about 70 KiB.
const maxOpenRecords = 12

// record is one launch, stored from before its call until its outcome is on its claims.
// Later releases must be able to read and replay it.
type record struct {
	// Request's token is also the launch's ID, which its instances carry as a tag.
	Request  fleet.Request `json:"request"`
	Revision string        `json:"revision"`
	Claims   []string      `json:"claims"`
	OpenedAt metav1.Time   `json:"openedAt"`
}

func (r record) id() string { return r.Request.Token }

// ledger holds all open records in one object. Each change is a compare-and-swap
// on it, so no claim can be in two launches, whoever else believes that it leads.
type ledger struct {
	stored  *corev1.ConfigMap
	records map[string]record
}

func readLedger(ctx context.Context, live client.Reader) (*ledger, error) {
	l := &ledger{stored: &corev1.ConfigMap{}, records: map[string]record{}}
	key := client.ObjectKey{Namespace: v1.StateNamespace, Name: v1.LaunchRecordsName}
	if err := live.Get(ctx, key, l.stored); apierrors.IsNotFound(err) {
		l.stored.Namespace, l.stored.Name = key.Namespace, key.Name
	} else if err != nil {
		return nil, fmt.Errorf("read the launch records: %w", err)
	}
	for id, encoded := range l.stored.Data {
		var r record
		if err := json.Unmarshal([]byte(encoded), &r); err != nil || r.id() != id {
			return nil, fmt.Errorf("launch record %q in ConfigMap %s is damaged; remove that key, and its instances are adopted or removed as orphans", id, key)
		}
		l.records[id] = r
	}
	return l, nil
}

// swap opens and closes records, unless the ledger has changed since it was read.
func (l *ledger) swap(ctx context.Context, c client.Client, opened []record, closed []string) error {
	if len(opened)+len(closed) == 0 {
		return nil
	}
	next, records := l.stored.DeepCopy(), maps.Clone(l.records)
	if next.Data == nil {
		next.Data = map[string]string{}
	}
	for _, id := range closed {
		delete(next.Data, id)
		delete(records, id)
	}
	for _, r := range opened {
		encoded, err := json.Marshal(r)
		if err != nil {
			return fmt.Errorf("encode launch %s: %w", r.id(), err)
		}
		next.Data[r.id()], records[r.id()] = string(encoded), r
	}
	var err error
	if next.ResourceVersion == "" {
		err = c.Create(ctx, next)
	} else {
		err = c.Update(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("store the launch records: %w", err)
	}
	l.stored, l.records = next, records
	return nil
}

func (l *ledger) open() []record {
	return slices.SortedFunc(maps.Values(l.records), func(a, b record) int { return strings.Compare(a.id(), b.id()) })
}

// members returns the claims that are in an open launch.
func (l *ledger) members() map[string]bool {
	members := map[string]bool{}
	for _, r := range l.records {
		for _, name := range r.Claims {
			members[name] = true
		}
	}
	return members
}

// InDoubt returns the IDs of the launches whose instances may not be bound to claims
// yet, and the names of those claims. To tell an orphan, list instances first, then call this, then read the claims.
func InDoubt(ctx context.Context, live client.Reader) (launches, claims map[string]bool, err error) {
	l, err := readLedger(ctx, live)
	if err != nil {
		return nil, nil, err
	}
	return ids(l.open()), l.members(), nil
}
