package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
)

const copyGap = time.Second

// The keys of the copy.
const (
	keySettings = "settings"
	// keyCRD holds the UID of the CRD under which the settings existed.
	keyCRD = "crdUID"
)

// copier keeps a copy of the settings outside Tenon's CRDs, and restores them if they go with theirs.
// Their loss would otherwise lift the cluster's pause and budgets.
type copier struct {
	*term.Term
	// settled is the resource version for which nothing is left to do, which is empty for absent settings. It is nil at first.
	settled *string
}

func (c *copier) pass(ctx context.Context) (time.Duration, error) {
	settings := c.State.Settings()
	if c.settled != nil && *c.settled == settings.ResourceVersion {
		return 0, nil
	}
	stored, err := readCopy(ctx, c.Live)
	if err != nil {
		return 0, err
	}
	crd, err := c.ReadCRD(ctx, v1.KindClusterSettings)
	if err != nil || crd.Deleted() {
		return copyGap, err
	}
	switch {
	case settings.UID != "":
		err = c.save(ctx, stored, settings, crd)
	case stored.Data[keySettings] != "" && stored.Data[keyCRD] != string(crd.UID):
		return copyGap, c.restore(ctx, stored.Data[keySettings])
	default:
		err = c.write(ctx, stored, nil)
	}
	if err == nil {
		c.settled = &settings.ResourceVersion
	}
	return 0, err
}

func (c *copier) save(ctx context.Context, stored *corev1.ConfigMap, settings *v1.ClusterSettings, crd term.CRD) error {
	encoded, err := json.Marshal(&v1.ClusterSettings{
		ObjectMeta: metav1.ObjectMeta{Name: settings.Name, Labels: settings.Labels, Annotations: settings.Annotations},
		Spec:       settings.Spec,
	})
	if err != nil {
		return fmt.Errorf("encode the ClusterSettings: %w", err)
	}
	return c.write(ctx, stored, map[string]string{keySettings: string(encoded), keyCRD: string(crd.UID)})
}

func (c *copier) write(ctx context.Context, stored *corev1.ConfigMap, data map[string]string) error {
	if maps.Equal(stored.Data, data) {
		return nil
	}
	stored.Data = data
	if stored.ResourceVersion == "" {
		return c.Client.Create(ctx, stored)
	}
	return c.Client.Update(ctx, stored)
}

func (c *copier) restore(ctx context.Context, encoded string) error {
	settings := &v1.ClusterSettings{}
	err := json.Unmarshal([]byte(encoded), settings)
	if err == nil {
		err = c.Client.Create(ctx, settings)
	}
	if err != nil {
		return client.IgnoreAlreadyExists(fmt.Errorf("restore the ClusterSettings, which were deleted with their CRD; apply them again: %w", err))
	}
	c.State.Observe(settings)
	c.Events.Eventf(settings, nil, corev1.EventTypeWarning, "SettingsRestored", "Restore", "The settings were deleted with their CRD")
	return nil
}

// readCopy returns a ConfigMap that is yet to be created if there is none.
func readCopy(ctx context.Context, live client.Reader) (*corev1.ConfigMap, error) {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: v1.SettingsCopyName}}
	if err := live.Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the copy of the ClusterSettings: %w", err)
	}
	return stored, nil
}

// Confirm returns an error if a snapshot's settings are absent, and may only be waiting to be restored.
func Confirm(ctx context.Context, t *term.Term, settings *v1.ClusterSettings) error {
	if settings.UID != "" {
		return nil
	}
	stored, err := readCopy(ctx, t.Live)
	if err == nil && stored.Data[keySettings] != "" {
		return errors.New("the ClusterSettings have vanished, so no node is disrupted until it is clear that they were deleted on purpose")
	}
	return err
}
