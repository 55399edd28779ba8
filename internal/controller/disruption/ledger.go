package disruption

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

const (
	ledgerKey   = "ledger.json"
	emptyLedger = "{}"
)

// ledgerStore keeps the ledger in its ConfigMap. Only the leader writes it, so it is read once
// a term, and again after a write that failed.
type ledgerStore struct {
	reader client.Reader
	writer client.Writer
	// stored is nil until it has been read.
	stored *corev1.ConfigMap
	ledger disruption.Ledger
}

// ReadLedger returns the cluster's ledger, which is empty until a controller has run.
func ReadLedger(ctx context.Context, c client.Reader) (disruption.Ledger, error) {
	return (&ledgerStore{reader: c}).load(ctx)
}

func (s *ledgerStore) load(ctx context.Context) (disruption.Ledger, error) {
	if s.stored != nil {
		return s.ledger, nil
	}
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: v1.DisruptionLedgerName}}
	if err := s.reader.Get(ctx, client.ObjectKeyFromObject(stored), stored); err != nil && !apierrors.IsNotFound(err) {
		return disruption.Ledger{}, fmt.Errorf("read ConfigMap %s/%s: %w", stored.Namespace, stored.Name, err)
	}
	if stored.Data[ledgerKey] == "" {
		stored.Data = map[string]string{ledgerKey: emptyLedger}
	}
	var ledger disruption.Ledger
	if err := json.Unmarshal([]byte(stored.Data[ledgerKey]), &ledger); err != nil {
		return disruption.Ledger{}, fmt.Errorf("ConfigMap %s/%s is damaged; delete it, and rates count from then on: %w", stored.Namespace, stored.Name, err)
	}
	s.stored, s.ledger = stored, ledger
	return ledger, nil
}

// save writes the ledger, if it differs from the one loaded.
func (s *ledgerStore) save(ctx context.Context, ledger disruption.Ledger) error {
	text, err := json.Marshal(ledger)
	if err != nil || string(text) == s.stored.Data[ledgerKey] {
		return err
	}
	stored := s.stored
	stored.Data[ledgerKey], s.stored = string(text), nil
	if stored.ResourceVersion == "" {
		err = s.writer.Create(ctx, stored)
	} else {
		err = s.writer.Update(ctx, stored)
	}
	if err != nil {
		return fmt.Errorf("write ConfigMap %s/%s: %w", stored.Namespace, stored.Name, err)
	}
	s.stored, s.ledger = stored, ledger
	return nil
}
