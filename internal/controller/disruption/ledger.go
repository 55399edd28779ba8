package disruption

import (
	"context"

	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube/store"
)

func (r *Reconciler) loadLedger(ctx context.Context) (disruption.Ledger, error) {
	if r.ledger == nil {
		loaded, err := store.LoadDisruptionLedger(ctx, r.APIReader)
		if err != nil {
			return disruption.Ledger{}, err
		}
		r.ledger = loaded
	}
	return r.ledger.Value, nil
}

func (r *Reconciler) saveLedger(ctx context.Context, ledger disruption.Ledger) error {
	err := r.ledger.Save(ctx, r.Client, ledger)
	if err != nil {
		r.ledger = nil
	}
	return err
}
