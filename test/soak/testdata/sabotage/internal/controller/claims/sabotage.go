package claims

import (
	"context"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// StartAction breaks TrueReason.
func (m *Manager) StartAction(ctx context.Context, action disruption.Action) error {
	action.Reason = v1.ReasonExpired
	return m.intact_StartAction(ctx, action)
}
