package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

const (
	// Discovery usually follows a new CRD within a second, but a busy control plane with several API servers can lag.
	servedPollInterval = 100 * time.Millisecond
	servedTimeout      = 2 * time.Minute
)

func definitions() ([]component, error) {
	var components []component
	for _, kind := range v1.Kinds() {
		manifest, err := v1.CRD(kind)
		if err != nil {
			return nil, err
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(manifest, crd); err != nil {
			return nil, fmt.Errorf("read the CRD of %s: %w", kind, err)
		}
		components = append(components, definition(crd))
	}
	return components, nil
}

func definition(crd *apiextensionsv1.CustomResourceDefinition) component {
	return component{
		desired: crd,
		overwrite: func(obj client.Object) bool {
			installed := obj.(*apiextensionsv1.CustomResourceDefinition)
			if !keepsVersions(crd, installed) {
				return false
			}
			installed.Spec = *crd.Spec.DeepCopy()
			return true
		},
	}
}

// keepsVersions reports whether next has every version and field of installed. The API server
// prunes stored values whose field leaves the schema, so such a CRD is never written, whatever its level.
func keepsVersions(next, installed *apiextensionsv1.CustomResourceDefinition) bool {
	for _, old := range installed.Spec.Versions {
		i := slices.IndexFunc(next.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == old.Name })
		if i < 0 {
			return false
		}
		if old.Schema != nil && !keepsFields(next.Spec.Versions[i].Schema.OpenAPIV3Schema, old.Schema.OpenAPIV3Schema) {
			return false
		}
	}
	return true
}

func keepsFields(next, old *apiextensionsv1.JSONSchemaProps) bool {
	if old == nil {
		return true
	}
	if next == nil {
		return false
	}
	for name, field := range old.Properties {
		if kept, ok := next.Properties[name]; !ok || !keepsFields(&kept, &field) {
			return false
		}
	}
	return keepsFields(element(next), element(old))
}

func element(s *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	switch {
	case s.Items != nil:
		return s.Items.Schema
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Schema
	}
	return nil
}

// awaitServed waits until discovery lists every kind. Clients go by discovery, which lags behind a CRD's
// Established condition.
func awaitServed(ctx context.Context, config *rest.Config) error {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	var last error
	err = wait.PollUntilContextTimeout(ctx, servedPollInterval, servedTimeout, true, func(context.Context) (bool, error) {
		mapper, err := apiutil.NewDynamicRESTMapper(config, httpClient)
		if err != nil {
			return false, err
		}
		for _, kind := range v1.Kinds() {
			_, last = mapper.RESTMapping(v1.GroupVersion().WithKind(kind).GroupKind(), v1.Version)
			if last != nil {
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil && last != nil {
		return fmt.Errorf("wait for the cluster to serve %s: %w (last answer: %w)", v1.APIVersion, err, last)
	}
	return err
}
