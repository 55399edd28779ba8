package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/store"
)

// copyInterval is short enough that an edit is copied before anyone could go on to delete the CRD.
const copyInterval = time.Second

// settingsCopy is kept outside Tenon's CRDs, so that the settings can be restored if they are deleted with
// theirs. Their loss would otherwise lift the cluster's pause and budgets.
type settingsCopy struct {
	// settingsJSON is empty if there were no settings.
	settingsJSON string
	// crdUID is that of the CRD under which the settings existed.
	crdUID types.UID
}

// The keys of the copy's ConfigMap.
const (
	keySettings = "settings"
	keyCRD      = "crdUID"
)

type copyCodec struct{}

func (copyCodec) Encode(c settingsCopy) (map[string]string, error) {
	if c.settingsJSON == "" {
		return nil, nil
	}
	return map[string]string{keySettings: c.settingsJSON, keyCRD: string(c.crdUID)}, nil
}

func (copyCodec) Decode(data map[string]string) (settingsCopy, error) {
	return settingsCopy{settingsJSON: data[keySettings], crdUID: types.UID(data[keyCRD])}, nil
}

func loadCopy(ctx context.Context, apiReader client.Reader) (*store.ConfigMap[settingsCopy], error) {
	return store.Load(ctx, apiReader, v1.SettingsCopyName, copyCodec{})
}

// syncCopy brings the copy up to date, or restores the settings from it.
func (r *Reconciler) syncCopy(ctx context.Context) (time.Duration, error) {
	settings := r.State.Settings()
	if r.copiedVersion != nil && *r.copiedVersion == settings.ResourceVersion {
		return 0, nil
	}
	stored, err := loadCopy(ctx, r.APIReader)
	if err != nil {
		return 0, err
	}
	crd, err := kube.ReadCRD(ctx, r.APIReader, v1.KindClusterSettings)
	if err != nil {
		return copyInterval, err
	}
	if crd.Deleted() {
		// The settings can be restored only once the CRD is back.
		return copyInterval, loop.ErrSkipped
	}
	deletedWithCRD := settings.UID == "" && stored.Value.settingsJSON != "" && stored.Value.crdUID != crd.UID
	if deletedWithCRD {
		return copyInterval, r.restore(ctx, stored.Value)
	}
	current, err := copyOf(settings, crd)
	if err != nil {
		return 0, err
	}
	if err := stored.Save(ctx, r.Client, current); err != nil {
		return 0, err
	}
	r.copiedVersion = &settings.ResourceVersion
	return 0, nil
}

func copyOf(settings *v1.ClusterSettings, crd kube.CRD) (settingsCopy, error) {
	if settings.UID == "" {
		return settingsCopy{}, nil
	}
	text, err := json.Marshal(&v1.ClusterSettings{
		ObjectMeta: metav1.ObjectMeta{Name: settings.Name, Labels: settings.Labels, Annotations: settings.Annotations},
		Spec:       settings.Spec,
	})
	if err != nil {
		return settingsCopy{}, fmt.Errorf("encode the ClusterSettings: %w", err)
	}
	return settingsCopy{settingsJSON: string(text), crdUID: crd.UID}, nil
}

func (r *Reconciler) restore(ctx context.Context, stored settingsCopy) error {
	settings := &v1.ClusterSettings{}
	err := json.Unmarshal([]byte(stored.settingsJSON), settings)
	if err == nil {
		err = r.Client.Create(ctx, settings)
	}
	if err != nil {
		return client.IgnoreAlreadyExists(fmt.Errorf("restore the ClusterSettings, which were deleted with their CRD; apply them again: %w", err))
	}
	r.State.Observe(settings)
	r.Events.Eventf(settings, nil, corev1.EventTypeWarning, "SettingsRestored", "Restore", "The settings were deleted with their CRD")
	return nil
}

// CheckNotLost returns an error if a snapshot's settings are absent, and may only be waiting to be restored.
func CheckNotLost(ctx context.Context, apiReader client.Reader, settings *v1.ClusterSettings) error {
	if settings.UID != "" {
		return nil
	}
	stored, err := loadCopy(ctx, apiReader)
	if err == nil && stored.Value.settingsJSON != "" {
		return errors.New("the ClusterSettings have vanished, so no node is disrupted until it is clear that they were deleted on purpose")
	}
	return err
}
