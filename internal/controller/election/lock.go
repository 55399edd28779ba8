package election

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// annotationSuccessor is how a resident asks a temporary controller for the Lease.
const annotationSuccessor = "tenon.sh/successor"

// ErrNotLeading stops a request from a host that may have lost the Lease.
var ErrNotLeading = errors.New("this host no longer holds the Lease")

// lock is client-go's Lease lock, with two additions: a resident can ask a temporary controller
// to step down, and the holder knows until when its hold is certain.
type lock struct {
	leases coordinationclient.LeaseInterface
	self   Holder
	// onStepDownRequest is called when a temporary controller that holds the Lease is asked for it.
	onStepDownRequest func()

	// lease is the copy last read or written. client-go calls the lock from one goroutine at a time.
	lease     *coordinationv1.Lease
	renewedAt atomic.Pointer[time.Time]
}

func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	lease, err := l.leases.Get(ctx, v1.LeaseName, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	l.lease = lease
	record := resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec)
	_, wanted := lease.Annotations[annotationSuccessor]
	switch {
	case wanted && !l.self.Resident && record.HolderIdentity == l.Identity():
		l.onStepDownRequest()
	case !wanted && l.self.Resident && !ParseHolder(record.HolderIdentity).Resident:
		asking := lease.DeepCopy()
		metav1.SetMetaDataAnnotation(&asking.ObjectMeta, annotationSuccessor, l.Identity())
		// The write also fails the holder's next renewal, which makes it read the request. After a conflict, the next Get asks again.
		if asked, err := l.leases.Update(ctx, asking, metav1.UpdateOptions{}); err == nil {
			l.lease = asked
		}
	}
	raw, err := json.Marshal(lease.Spec)
	return record, raw, err
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: v1.LeaseName}})
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if l.lease == nil {
		return errors.New("the Lease has not been read yet")
	}
	lease := l.lease.DeepCopy()
	if record.HolderIdentity != resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec).HolderIdentity {
		delete(lease.Annotations, annotationSuccessor)
	}
	return l.write(ctx, record, lease)
}

// write stores the record in the Lease, which it creates if that has no resource version.
func (l *lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, lease *coordinationv1.Lease) (err error) {
	lease.Spec = resourcelock.LeaderElectionRecordToLeaseSpec(&record)
	sentAt := time.Now()
	if lease.ResourceVersion == "" {
		lease, err = l.leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = l.leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err != nil {
		return err
	}
	l.lease = lease
	if record.HolderIdentity == l.Identity() {
		l.renewedAt.Store(&sentAt)
	} else {
		l.renewedAt.Store(nil)
	}
	return nil
}

// fence fails once another host could soon take the Lease. A process that was
// frozen learns it here at once, seconds before its next renewal would tell it.
func (l *lock) fence() error {
	renewedAt := l.renewedAt.Load()
	if renewedAt == nil {
		return ErrNotLeading
	}
	// The monotonic clock stands still while a laptop sleeps, so the wall clock is checked too.
	if max(time.Since(*renewedAt), time.Since(renewedAt.Round(0))) > leaseDuration-retryPeriod {
		return ErrNotLeading
	}
	return nil
}

func (l *lock) RecordEvent(string) {}

func (l *lock) Identity() string { return l.self.String() }

func (l *lock) Describe() string { return v1.StateNamespace + "/" + v1.LeaseName }
