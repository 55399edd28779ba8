package manifest

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// The API of the Crossplane provider's managed resources.
const (
	ManagedGroup      = "compute.m.tenon.sh"
	ManagedAPIVersion = ManagedGroup + "/v1"

	annotationExternalName = "crossplane.io/external-name"
)

// managedSpec is the shape of a managed resource's spec.
type managedSpec[Parameters any] struct {
	ForProvider                Parameters     `json:"forProvider"`
	ManagementPolicies         []string       `json:"managementPolicies"`
	ProviderConfigRef          source.Ignored `json:"providerConfigRef"`
	WriteConnectionSecretToRef source.Ignored `json:"writeConnectionSecretToRef"`
}

type classLink struct {
	NodeClassRef *struct {
		Name      string         `json:"name"`
		Namespace string         `json:"namespace"`
		Policy    source.Ignored `json:"policy"`
	} `json:"nodeClassRef"`
	NodeClassSelector *struct {
		MatchLabels        map[string]string `json:"matchLabels"`
		MatchControllerRef bool              `json:"matchControllerRef"`
		Namespace          string            `json:"namespace"`
		Policy             source.Ignored    `json:"policy"`
	} `json:"nodeClassSelector"`
}

type managedPool struct {
	v1.NodePoolSpec
	classLink
}

// managed is a declaration with what other managed resources know it by.
type managed struct {
	*source.Declaration
	labels map[string]any
	// reference and selector are how a pool names its class's managed resource.
	reference, selector map[string]any
}

func isManaged(d *source.Document) bool {
	return d.Group == ManagedGroup && slices.Contains(schema.DeclaredKinds(), d.Kind)
}

func (f *Files) readManaged(d *source.Document) {
	value, findings := map[string]func(*source.Document) (source.Value, source.Findings){
		v1.KindNodePool:        source.ValueOf[source.Manifest[managedSpec[managedPool]]],
		v1.KindEC2NodeClass:    source.ValueOf[source.Manifest[managedSpec[v1.EC2NodeClassSpec]]],
		v1.KindClusterSettings: source.ValueOf[source.Manifest[managedSpec[v1.ClusterSettingsSpec]]],
	}[d.Kind](d)
	f.Findings = append(f.Findings, findings...)
	if len(findings) > 0 {
		return
	}
	written := source.Declare(d.Kind, d, value)
	parameters, _ := written.Spec["forProvider"].(map[string]any)
	m := managed{labels: written.Labels, Declaration: &source.Declaration{
		Kind: d.Kind, Name: cmp.Or(d.Annotation(annotationExternalName), d.Name), Spec: map[string]any{}, Origin: d,
		Relocations: []source.Relocation{{To: source.Path("spec"), From: source.Path("spec.forProvider")}},
	}}
	if d.Kind == v1.KindClusterSettings {
		m.Name = v1.ClusterSettingsName
	}
	for field, value := range parameters {
		switch field {
		case "nodeClassRef":
			m.reference, _ = value.(map[string]any)
		case "nodeClassSelector":
			m.selector, _ = value.(map[string]any)
		default:
			m.Spec[field] = value
		}
	}
	f.managed = append(f.managed, m)
	// A resource that only observes declares nothing, though a pool may refer to it.
	policies, set := written.Spec["managementPolicies"].([]any)
	writes := slices.ContainsFunc(policies, func(p any) bool { return p == "*" || p == "Create" || p == "Update" })
	if set && !writes {
		f.skip(d)
		return
	}
	f.Declarations = append(f.Declarations, m.Declaration)
}

// resolveClassReferences does among the files what Crossplane does in the cluster.
func (f *Files) resolveClassReferences() {
	for _, pool := range f.managed {
		linked := pool.reference != nil || pool.selector != nil
		if pool.ClassName() != "" || !linked {
			continue
		}
		name, _ := pool.reference["name"].(string)
		if at := slices.IndexFunc(f.managed, pool.refersTo); at >= 0 {
			name = f.managed[at].Name
		} else if name == "" {
			f.Findings.Errorf(pool, source.Path("spec.nodeClassSelector"),
				"it matches no EC2NodeClass in these files; add the class's file")
			f.Declarations = slices.DeleteFunc(f.Declarations, func(d *source.Declaration) bool { return d == pool.Declaration })
			continue
		}
		// This fails only where a level is not an object, which the reader has ruled out.
		_ = unstructured.SetNestedField(pool.Spec, name, "template", "spec", "nodeClassRef", "name")
	}
}

func (pool managed) refersTo(class managed) bool {
	link := pool.reference
	if link == nil {
		link = pool.selector
	}
	namespace, _ := link["namespace"].(string)
	if class.Kind != v1.KindEC2NodeClass || namespaceOf(class.Origin) != cmp.Or(namespace, namespaceOf(pool.Origin)) {
		return false
	}
	if pool.reference != nil {
		return pool.reference["name"] == class.Origin.Name
	}
	wanted, _ := pool.selector["matchLabels"].(map[string]any)
	for key, value := range wanted {
		if class.labels[key] != value {
			return false
		}
	}
	return true
}
