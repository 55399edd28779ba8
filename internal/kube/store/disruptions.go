package store

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// LoadDisruptionLedger reads what disruption decisions remember. It is empty until a controller has run.
func LoadDisruptionLedger(ctx context.Context, apiReader client.Reader) (*ConfigMap[disruption.Ledger], error) {
	codec := JSON[disruption.Ledger]{Key: "ledger.json", WayOut: "delete it, and rates count from then on"}
	return Load(ctx, apiReader, v1.DisruptionLedgerName, codec)
}
