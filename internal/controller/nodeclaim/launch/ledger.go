package launch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/kube/store"
)

// maxLedgerBytes keeps the records under a ConfigMap's limit of 1 MiB.
const maxLedgerBytes = 900 << 10

// ledger holds the open launches. They share one ConfigMap, and each change is a compare-and-swap on it.
// So no claim can be in two launches, whoever else believes that it leads. It is safe for concurrent use.
type ledger struct {
	mu        sync.Mutex
	configMap *store.ConfigMap[ledgerData]
}

// refreshLedger reads the ledger. If another process has written it, the result is a new ledger. Tasks that
// were started with the old one then fail to write, since what they were told of their claims may be untrue.
func (r *Reconciler) refreshLedger(ctx context.Context) (*ledger, error) {
	var codec ledgerCodec
	if r.ledger != nil {
		// With the lock held, no write of our own can be taken for another's.
		r.ledger.mu.Lock()
		defer r.ledger.mu.Unlock()
		codec.known = r.ledger.configMap.Value.byID
	}
	current, err := store.Load(ctx, r.APIReader, v1.LaunchRecordsName, codec)
	if err != nil {
		return nil, err
	}
	if err := r.removeDamaged(ctx, current); err != nil {
		return nil, err
	}
	if r.ledger == nil || r.ledger.configMap.Object().ResourceVersion != current.Object().ResourceVersion {
		r.ledger = &ledger{configMap: current}
	}
	return r.ledger, nil
}

// removeDamaged drops the keys that hold no record. Nothing can be replayed from them, so their claims are
// launched again, and garbage collection adopts or removes any instance that they had.
func (r *Reconciler) removeDamaged(ctx context.Context, configMap *store.ConfigMap[ledgerData]) error {
	damaged := configMap.Value.damaged
	if len(damaged) == 0 {
		return nil
	}
	if err := configMap.Write(ctx, r.Client, ledgerData{byID: configMap.Value.byID}); err != nil {
		return err
	}
	// The recorder would fold one event for each key into a series that names only one of them.
	message := fmt.Sprintf("Removed unreadable launch records, whose instances are adopted or removed as orphans: %q", damaged)
	logr.FromContextOrDiscard(ctx).Error(nil, message)
	r.Events.Eventf(configMap.Object(), nil, corev1.EventTypeWarning, "LaunchRecordDamaged", "Launch", "%s", message)
	return nil
}

// records returns the open launches, by ID.
func (l *ledger) records() []record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.configMap.Value.byID), func(a, b record) int { return strings.Compare(a.id(), b.id()) })
}

func (l *ledger) isEmpty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.configMap.Value.byID) == 0
}

// open stores a record. It returns a *ledgerFullError if the record's pool has used up its share.
func (l *ledger) open(ctx context.Context, writer client.Writer, rec record) (err error) {
	rec.stored, err = encodeRecord(rec)
	if err != nil {
		return fmt.Errorf("encode launch %s: %w", rec.id(), err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := checkRoom(l.configMap.Value.byID, rec); err != nil {
		return err
	}
	byID := maps.Clone(l.configMap.Value.byID)
	byID[rec.id()] = rec
	return l.configMap.Write(ctx, writer, ledgerData{byID: byID})
}

// close removes a record.
func (l *ledger) close(ctx context.Context, writer client.Writer, id string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	byID := maps.Clone(l.configMap.Value.byID)
	delete(byID, id)
	return l.configMap.Write(ctx, writer, ledgerData{byID: byID})
}

// checkRoom lets a pool take half of the bytes that the other pools leave free. So a pool whose launches
// stay in doubt always leaves room for the next pool.
func checkRoom(open map[string]record, next record) error {
	full := &ledgerFullError{}
	ownBytes := next.size()
	freeBytes := maxLedgerBytes
	for _, rec := range open {
		if rec.pool() == next.pool() {
			full.ownLaunches++
			ownBytes += rec.size()
		} else {
			full.otherLaunches++
			freeBytes -= rec.size()
		}
	}
	if ownBytes > freeBytes/2 {
		return full
	}
	return nil
}

// ledgerFullError says that a launch has to wait for others to be settled.
type ledgerFullError struct{ ownLaunches, otherLaunches int }

func (e *ledgerFullError) Error() string {
	return fmt.Sprintf("%d launches of this pool and %d of other pools have no outcome yet, and ConfigMap %s/%s has no room for another of this pool",
		e.ownLaunches, e.otherLaunches, v1.StateNamespace, v1.LaunchRecordsName)
}

// Open returns the IDs of the launches whose instances may not be bound to claims yet, and the names of
// those claims. To tell an orphan, list instances first, then call this, then read the claims.
func Open(ctx context.Context, apiReader client.Reader) (launchIDs, claimNames sets.Set[string], err error) {
	configMap, err := store.Load(ctx, apiReader, v1.LaunchRecordsName, ledgerCodec{})
	if err != nil {
		return nil, nil, err
	}
	byID := configMap.Value.byID
	return sets.KeySet(byID), claimsOf(slices.Collect(maps.Values(byID))), nil
}
