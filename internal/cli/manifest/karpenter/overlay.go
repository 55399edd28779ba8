package karpenter

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

func (c *converter) convertOverlay(converted *source.Declaration) {
	converted.Spec["name"] = converted.Name
	settings := c.clusterSettings(converted.Origin)
	at := source.Path("spec.overlays").Index(len(object(settings.Spec).items("overlays")))
	settings.Relocations = append(settings.Relocations, source.Relocation{To: at, From: source.Path("spec"), Document: converted.Origin})
	object(settings.Spec).add("overlays", converted.Spec)
	c.note(converted, "", "became an entry of spec.overlays in ClusterSettings")
}

// labelOverlayPool holds a pool's name, for overlays, which select pools by the labels of their templates.
const labelOverlayPool = "overlays.tenon.sh/nodepool"

// labelPoolsForOverlays has the overlays that select pools by name select them by a label, and gives each pool that label.
func (c *converter) labelPoolsForOverlays() {
	if c.settings == nil {
		return
	}
	needed := false
	for i, overlay := range object(c.settings.Spec).items("overlays") {
		for j, r := range overlay.items("requirements") {
			if r.text("key") != v1.LabelKarpenterNodePool {
				continue
			}
			needed = true
			r["key"] = labelOverlayPool
			c.findings.Notef(c.settings, source.Path("spec.overlays").Index(i).Field("requirements").Index(j),
				"an overlay selects pools by their labels, so each pool of this input gets the label %s with its name; "+
					"give it to any other pool that the overlay is for", labelOverlayPool)
		}
	}
	if !needed {
		return
	}
	for _, pool := range c.pools {
		spec := object(pool.Spec)
		spec.setDefault("template.metadata.labels", map[string]any{})
		spec.child("template.metadata.labels")[labelOverlayPool] = pool.Name
	}
}
