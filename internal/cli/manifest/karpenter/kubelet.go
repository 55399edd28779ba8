package karpenter

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// poolKubelet is a pool's kubelet settings, which now belong to its class.
type poolKubelet struct {
	settings map[string]any
	at       schema.Path
}

func (c *converter) keepKubelet(pool *source.Declaration, value any, at string) {
	settings, _ := value.(map[string]any)
	if object(settings).take("containerRuntime") != nil {
		c.findings = append(c.findings, pool.Origin.Report(source.Note, source.Path(at+".containerRuntime"), "dropped: every supported image runs containerd"))
	}
	if len(settings) > 0 {
		c.kubelets[pool] = poolKubelet{settings, source.Path(at)}
	}
}

// placeKubelets moves pools' kubelet settings into their classes. Pools that share
// a class and differ in them get a copy of the class each.
func (c *converter) placeKubelets() {
	placed := map[*source.Declaration]bool{}
	for _, class := range slices.Clone(c.classes) {
		users := slices.DeleteFunc(slices.Clone(c.pools), func(p *source.Declaration) bool { return object(p.Spec).text(pathClass+".name") != class.Name })
		// A pool without settings needs the class as it is.
		taken := slices.ContainsFunc(users, func(p *source.Declaration) bool { return c.kubelets[p].settings == nil })
		original, variants := copyOf(class, class.Name), []*source.Declaration{}
		for _, pool := range users {
			kubelet := c.kubelets[pool]
			if placed[pool] = true; kubelet.settings == nil {
				continue
			}
			merged := runtime.DeepCopyJSON(kubelet.settings)
			// Only the global settings put anything here, and a pool's own outranked them.
			for key, value := range object(original.Spec).child("kubelet") {
				object(merged).setDefault(key, value)
			}
			at := slices.IndexFunc(variants, func(v *source.Declaration) bool { return reflect.DeepEqual(v.Spec["kubelet"], merged) })
			if at < 0 {
				variant := class
				if taken {
					variant = copyOf(original, class.Name+"-"+pool.Name)
					c.classes = append(c.classes, variant)
				}
				variant.Spec["kubelet"] = merged
				variant.Moves = append(variant.Moves, source.Move{To: source.Path("spec.kubelet"), From: kubelet.at, Document: pool.Origin})
				at, variants, taken = len(variants), append(variants, variant), true
			}
			object(pool.Spec).set(pathClass+".name", variants[at].Name)
			c.findings = append(c.findings, pool.Origin.Report(source.Note, kubelet.at, "the kubelet settings moved to EC2NodeClass %s", variants[at].Name))
		}
	}
	for _, pool := range c.pools {
		if kubelet := c.kubelets[pool]; kubelet.settings != nil && !placed[pool] {
			c.findings = append(c.findings, pool.Origin.Report(source.Error, kubelet.at,
				"kubelet settings now belong to the class, and %q is not among the objects converted; add its file", object(pool.Spec).text(pathClass+".name")))
		}
	}
}

func copyOf(d *source.Declaration, name string) *source.Declaration {
	return &source.Declaration{
		Kind: d.Kind, Name: name, Labels: maps.Clone(d.Labels), Annotations: maps.Clone(d.Annotations),
		Spec: runtime.DeepCopyJSON(d.Spec), Origin: d.Origin, Moves: slices.Clone(d.Moves),
	}
}
