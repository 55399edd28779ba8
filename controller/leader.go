package controller

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/election"
)

// LeaderInfo describes the host that acts on a cluster. It is zero when none does.
type LeaderInfo struct {
	Held bool
	// Resident is false for a temporary controller, which leaves when its operation ends.
	Resident bool
	Identity string
	// Level is the compatibility level that the host serves.
	Level int
}

// Leader reads the cluster's Lease. One that has not been renewed in time, by this machine's clock, is not held.
func Leader(ctx context.Context, c client.Reader) (LeaderInfo, error) {
	var lease coordinationv1.Lease
	if err := c.Get(ctx, client.ObjectKey{Namespace: v1.StateNamespace, Name: v1.LeaseName}, &lease); client.IgnoreNotFound(err) != nil {
		return LeaderInfo{}, fmt.Errorf("read the controller's Lease: %w", err)
	}
	record := resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec)
	if record.HolderIdentity == "" || time.Since(record.RenewTime.Time) > time.Duration(record.LeaseDurationSeconds)*time.Second {
		return LeaderInfo{}, nil
	}
	holder := election.ParseHolder(record.HolderIdentity)
	return LeaderInfo{Held: true, Resident: holder.Resident, Identity: record.HolderIdentity, Level: holder.Level}, nil
}
