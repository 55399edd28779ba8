package migrate

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

const progressKey = "progress.json"

// record keeps a pool's progress in a ConfigMap, whose compare-and-swap stops the second of two runs.
type record struct {
	stored   *corev1.ConfigMap
	progress Progress
}

func recordOf(pool string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: "tenon-migration-" + pool}}
}

func loadRecord(ctx context.Context, c client.Reader, pool string) (*record, error) {
	r := &record{stored: recordOf(pool)}
	key := client.ObjectKeyFromObject(r.stored)
	switch err := c.Get(ctx, key, r.stored); {
	case apierrors.IsNotFound(err):
		return r, nil
	case err != nil:
		return nil, fmt.Errorf("read ConfigMap %s: %w", key, err)
	}
	waves := &r.progress.Rollout
	if json.Unmarshal([]byte(r.stored.Data[progressKey]), &r.progress) != nil ||
		waves.BakedWaves < 0 || waves.BakedWaves > waves.Wave || int(waves.Wave) > len(waves.Waves) {
		return nil, fmt.Errorf("ConfigMap %s is damaged; delete it, and the pool's waves start again from the first", key)
	}
	return r, nil
}

// save writes the progress if it has changed, or if the caller is about to act on it.
func (r *record) save(ctx context.Context, c client.Writer, progress Progress, acting bool) error {
	text, err := json.Marshal(progress)
	if err != nil || !acting && string(text) == r.stored.Data[progressKey] {
		return err
	}
	r.stored.Data, r.progress = map[string]string{progressKey: string(text)}, progress
	if r.stored.ResourceVersion == "" {
		err = c.Create(ctx, r.stored)
	} else {
		err = c.Update(ctx, r.stored)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return fmt.Errorf("another run of 'tenon migrate' has changed ConfigMap %s, so this one stops", client.ObjectKeyFromObject(r.stored))
	}
	if err != nil {
		return fmt.Errorf("write ConfigMap %s: %w", client.ObjectKeyFromObject(r.stored), err)
	}
	return nil
}

func deleteRecord(ctx context.Context, c client.Writer, pool string) error {
	if err := c.Delete(ctx, recordOf(pool)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the record of pool %s: %w", pool, err)
	}
	return nil
}
