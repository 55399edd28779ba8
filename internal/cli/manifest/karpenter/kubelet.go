package karpenter

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// poolKubelet is a pool's kubelet settings, which in v1 belong to its class.
type poolKubelet struct {
	settings map[string]any
	at       schema.Path
}

func (c *converter) saveKubelet(pool *source.Declaration, value any, at string) {
	settings, _ := value.(map[string]any)
	if object(settings).take("containerRuntime") != nil {
		c.findings.Notef(pool.Origin, source.Path(at+".containerRuntime"), "dropped: every supported image runs containerd")
	}
	if len(settings) > 0 {
		c.kubelets[pool] = poolKubelet{settings, source.Path(at)}
	}
}

// moveKubeletsToClasses moves the kubelet settings of every pool that has some into its class.
func (c *converter) moveKubeletsToClasses() {
	for _, class := range slices.Clone(c.classes) {
		c.moveKubeletsTo(class)
	}
	for _, pool := range c.pools {
		if kubelet, left := c.kubelets[pool]; left {
			c.findings.Errorf(pool.Origin, kubelet.at,
				"kubelet settings now belong to the class, and %q is not among the objects converted; add its file", pool.ClassName())
		}
	}
}

// moveKubeletsTo takes the settings of the class's pools out of c.kubelets. Pools that differ in them get a copy of the class each.
func (c *converter) moveKubeletsTo(class *source.Declaration) {
	pools := slices.DeleteFunc(slices.Clone(c.pools), func(p *source.Declaration) bool { return p.ClassName() != class.Name })
	// A pool without settings needs the class as it is.
	neededAsIs := slices.ContainsFunc(pools, func(p *source.Declaration) bool { return c.kubelets[p].settings == nil })
	original := copyOf(class, class.Name)
	var variants []*source.Declaration
	for _, pool := range pools {
		kubelet, ok := c.kubelets[pool]
		if !ok {
			continue
		}
		delete(c.kubelets, pool)
		merged := runtime.DeepCopyJSON(kubelet.settings)
		// Only the global settings put anything here, and a pool's own outranked them.
		for key, value := range object(original.Spec).child("kubelet") {
			object(merged).setDefault(key, value)
		}
		at := slices.IndexFunc(variants, func(v *source.Declaration) bool { return reflect.DeepEqual(v.Spec["kubelet"], merged) })
		if at < 0 {
			variant := class
			if neededAsIs || len(variants) > 0 {
				variant = copyOf(original, class.Name+"-"+pool.Name)
				c.classes = append(c.classes, variant)
			}
			variant.Spec["kubelet"] = merged
			variant.Relocations = append(variant.Relocations, source.Relocation{To: source.Path("spec.kubelet"), From: kubelet.at, Document: pool.Origin})
			at = len(variants)
			variants = append(variants, variant)
		}
		object(pool.Spec).set(pathClass+".name", variants[at].Name)
		c.findings.Notef(pool.Origin, kubelet.at, "the kubelet settings moved to EC2NodeClass %s", variants[at].Name)
	}
}

func copyOf(d *source.Declaration, name string) *source.Declaration {
	return &source.Declaration{
		Kind: d.Kind, Name: name, Labels: maps.Clone(d.Labels), Annotations: maps.Clone(d.Annotations),
		Spec: runtime.DeepCopyJSON(d.Spec), Origin: d.Origin, Relocations: slices.Clone(d.Relocations),
	}
}
