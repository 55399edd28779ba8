// Package target keeps a connection to the cluster that each config names, and runs its embedded
// controller. Read turns a config into Settings, and Registry.Ensure starts a session with them.
package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	xpv1 "github.com/tenon-sh/tenon/crossplane/v1"
	"github.com/tenon-sh/tenon/internal/frontend/connect"
)

// ErrSecretUnreadable means that a Secret could not be read this time, which says nothing about the config.
var ErrSecretUnreadable = errors.New("cannot read the Secret")

// Settings is a config with its Secrets read.
type Settings struct {
	source        xpv1.Source
	clusterName   string
	kubeconfig    []byte
	aws           *connect.AWS
	runController bool
}

// Read checks a config and reads its Secrets. The namespace is empty for a ClusterProviderConfig.
func Read(ctx context.Context, secrets client.Reader, namespace string, spec xpv1.ConfigSpec) (Settings, error) {
	r := reader{secrets, namespace}
	settings := Settings{source: spec.Cluster.Source, clusterName: spec.Cluster.Name, runController: ptr.Deref(spec.RunController, false)}
	var err error
	if settings.kubeconfig, err = r.kubeconfig(ctx, spec.Cluster); err != nil {
		return Settings{}, fmt.Errorf("spec.cluster: %w", err)
	}
	if spec.AWS != nil {
		if settings.aws, err = r.aws(ctx, *spec.AWS); err != nil {
			return Settings{}, fmt.Errorf("spec.aws: %w", err)
		}
	}
	return settings, nil
}

// Uses reports whether a config in the given namespace reads the Secret.
func Uses(namespace string, spec xpv1.ConfigSpec, secret client.ObjectKey) bool {
	forKubeconfig := spec.Cluster.SecretRef != nil && keyOf(namespace, spec.Cluster.SecretRef.SecretReference) == secret
	forAWS := spec.AWS != nil && spec.AWS.SecretRef != nil && keyOf(namespace, *spec.AWS.SecretRef) == secret
	return forKubeconfig || forAWS
}

func keyOf(namespace string, ref xpv1.SecretReference) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}
}

// reader reads credentials with the rights of a config in one namespace, or of a cluster-wide one.
type reader struct {
	secrets   client.Reader
	namespace string
}

func (r reader) kubeconfig(ctx context.Context, cluster xpv1.Cluster) ([]byte, error) {
	if cluster.Source == xpv1.SourceEKS {
		return nil, nil
	}
	if cluster.SecretRef == nil {
		return nil, r.checkInjectedIdentity()
	}
	data, err := r.secret(ctx, cluster.SecretRef.SecretReference, cluster.SecretRef.Key)
	if err != nil {
		return nil, err
	}
	kubeconfig := data[cluster.SecretRef.Key]
	_, err = connect.Untrusted(kubeconfig)
	return kubeconfig, err
}

func (r reader) aws(ctx context.Context, spec xpv1.AWS) (*connect.AWS, error) {
	aws := &connect.AWS{Region: spec.Region}
	for _, role := range spec.AssumeRoles {
		aws.AssumeRoles = append(aws.AssumeRoles, connect.AssumeRole{RoleARN: role.RoleARN, ExternalID: role.ExternalID})
	}
	if spec.SecretRef == nil {
		return aws, r.checkInjectedIdentity()
	}
	// The keys are required, because with blank ones the SDK would fall back to the provider's own identity.
	data, err := r.secret(ctx, *spec.SecretRef, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	aws.AccessKey = trimmed(data["AWS_ACCESS_KEY_ID"])
	aws.SecretKey = trimmed(data["AWS_SECRET_ACCESS_KEY"])
	aws.SessionToken = trimmed(data["AWS_SESSION_TOKEN"])
	return aws, err
}

func (r reader) checkInjectedIdentity() error {
	if r.namespace != "" {
		return errors.New("a ProviderConfig cannot use the provider's own identity; use a Secret, or a ClusterProviderConfig")
	}
	return nil
}

func (r reader) secret(ctx context.Context, ref xpv1.SecretReference, required ...string) (map[string][]byte, error) {
	key := keyOf(r.namespace, ref)
	switch {
	case key.Namespace == "":
		return nil, errors.New("a ClusterProviderConfig must set secretRef.namespace")
	case r.namespace != "" && key.Namespace != r.namespace:
		return nil, errors.New("a ProviderConfig reads Secrets in its own namespace only; remove secretRef.namespace")
	}
	var secret corev1.Secret
	if err := r.secrets.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no Secret %s", key)
	} else if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrSecretUnreadable, key, err)
	}
	for _, name := range required {
		if trimmed(secret.Data[name]) == "" {
			return nil, fmt.Errorf("the Secret %s has no value for the key %s", key, name)
		}
	}
	return secret.Data, nil
}

func trimmed(value []byte) string { return strings.TrimSpace(string(value)) }
