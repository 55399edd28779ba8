package migrate

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/kube/store"
)

const (
	recordPrefix = "tenon-migration-"
	progressKey  = "progress.json"
)

// record keeps a pool's progress in a ConfigMap, whose compare-and-swap stops the second of two runs.
type record = store.ConfigMap[Progress]

func loadRecord(ctx context.Context, c client.Reader, pool string) (*record, error) {
	const wayOut = "delete it, and the pool's waves start again from the first"
	r, err := store.Load(ctx, c, recordPrefix+pool, store.JSON[Progress]{Key: progressKey, WayOut: wayOut})
	if err != nil {
		return nil, err
	}
	waves := &r.Value.Rollout
	emptied := r.Object().ResourceVersion != "" && r.Object().Data[progressKey] == ""
	if emptied || waves.BakedWaves < 0 || waves.BakedWaves > waves.Wave || int(waves.Wave) > len(waves.Waves) {
		return nil, fmt.Errorf("ConfigMap %s is damaged; %s", client.ObjectKeyFromObject(r.Object()), wayOut)
	}
	return r, nil
}

// saveRecord stores a step's progress. Before a drain or a deletion it writes even what has
// not changed, to find out whether another run or an abort has taken over.
func saveRecord(ctx context.Context, c client.Writer, r *record, step Step) error {
	write := r.Save
	if len(step.Drain)+len(step.Delete) > 0 {
		write = r.Write
	}
	err := write(ctx, c, step.Progress)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return fmt.Errorf("another run of 'tenon migrate' has changed ConfigMap %s, so this one stops", client.ObjectKeyFromObject(r.Object()))
	}
	return err
}

func deleteRecord(ctx context.Context, c client.Writer, pool string) error {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: recordPrefix + pool}}
	if err := c.Delete(ctx, stored); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the record of pool %s: %w", pool, err)
	}
	return nil
}
