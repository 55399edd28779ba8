package identity

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
)

const (
	keyName    = "name"
	keyAccount = "account"
	keyRegion  = "region"
)

// Record stores the cluster's name, account and region, unless they are stored
// already. A host with other credentials would see none of the cluster's instances.
func Record(ctx context.Context, c client.Client, id aws.Identity) error {
	recorded, err := readRecord(ctx, c)
	if err != nil {
		return err
	}
	if recorded.Name != "" {
		return checkRecord(recorded, id)
	}
	err = c.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: v1.ClusterRecordName},
		Immutable:  new(true),
		Data:       map[string]string{keyName: id.Name, keyAccount: id.Account, keyRegion: id.Region},
	})
	if apierrors.IsAlreadyExists(err) {
		if recorded, err = readRecord(ctx, c); err == nil {
			return checkRecord(recorded, id)
		}
	}
	if err != nil {
		return fmt.Errorf("record the cluster's account: %w", err)
	}
	return nil
}

// readRecord returns the zero identity where there is no record.
func readRecord(ctx context.Context, c client.Reader) (aws.Identity, error) {
	var record corev1.ConfigMap
	if err := c.Get(ctx, client.ObjectKey{Namespace: v1.StateNamespace, Name: v1.ClusterRecordName}, &record); client.IgnoreNotFound(err) != nil {
		return aws.Identity{}, fmt.Errorf("read the cluster's record: %w", err)
	}
	return aws.Identity{Name: record.Data[keyName], Account: record.Data[keyAccount], Region: record.Data[keyRegion]}, nil
}

func checkRecord(recorded, id aws.Identity) error {
	same := recorded.Name == id.Name && recorded.Account == id.Account && recorded.Region == id.Region
	if same || recorded.Name == "" {
		return nil
	}
	return fmt.Errorf("this cluster is %q in account %s and region %s, but this host is set up for %q in account %s and region %s; "+
		"correct its cluster name, credentials or region, or delete ConfigMap %s/%s if the record itself is wrong",
		recorded.Name, recorded.Account, recorded.Region, id.Name, id.Account, id.Region, v1.StateNamespace, v1.ClusterRecordName)
}
