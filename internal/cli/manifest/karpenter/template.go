package karpenter

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

// maxTerms is the most selector terms that a class takes.
const maxTerms = 30

func (c *converter) convertNodeTemplate(class *source.Declaration) {
	c.convertAlphaClass(class, "spec")
}

// convertAlphaClass converts a template, or a Provisioner's inline provider, which is written at root.
func (c *converter) convertAlphaClass(class *source.Declaration, root string) {
	spec := object(class.Spec)
	for _, field := range []string{"subnetSelector", "securityGroupSelector", "amiSelector"} {
		selector, _ := spec.take(field).(map[string]any)
		if len(selector) == 0 {
			continue
		}
		terms, problem := selectorTerms(selector, field == "amiSelector")
		if problem != "" {
			c.fail(class.Origin, root+"."+field, "%s", problem)
			return
		}
		spec.set(field+"Terms", terms)
		class.Relocations = append(class.Relocations, source.Relocation{To: source.Path("spec." + field + "Terms"), From: source.Path(root + "." + field)})
	}
	c.addGlobals(spec)

	if name := cmp.Or(spec.text("launchTemplate"), spec.text("launchTemplateName")); name != "" {
		spec.take("launchTemplateName")
		spec.set("launchTemplate", map[string]any{"name": name, "version": "$Latest"})
		spec.set("amiFamily", string(v1.FamilyCustom))
		c.note(class, "launchTemplate", "the template is now the base of the class, with its user data untouched; a new version of it replaces nodes. "+
			"Set amiFamily to have Tenon write the bootstrap")
		c.finishClass(class)
		return
	}
	if profile := cmp.Or(c.options.InstanceProfile, c.globals.text("defaultInstanceProfile")); profile != "" {
		spec.setDefault("instanceProfile", profile)
	}
	if !spec.has("instanceProfile") {
		c.fail(class.Origin, root+".instanceProfile", "it came from Karpenter's global setting aws.defaultInstanceProfile; "+
			"set it here, add Karpenter's Helm values or the %s ConfigMap to the input, or pass --instance-profile to tenon convert", GlobalSettings)
		return
	}
	if spec.has(pathImages) {
		c.note(class, pathImages, "tags on an image no longer choose its instance types; its architecture and name do")
	}
	if !spec.has("metadataOptions") {
		c.note(class, "metadataOptions", "in an IPv6 cluster, set httpProtocolIPv6 to enabled, which used to be implied")
	}
	spec.setDefault("amiFamily", string(v1.FamilyAL2))
	c.addPreV1Defaults(class)
}

// selectorTerms spells out a selector, in which a comma meant "or", as one term for each combination.
func selectorTerms(selector object, images bool) (terms []any, problem string) {
	if images && selector["aws::owners"] == nil && selector["aws-ids"] == nil && selector["aws::ids"] == nil {
		selector["aws::owners"] = "self,amazon"
	}
	combinations := []map[string]any{{}}
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		field := map[string]string{"aws-ids": "id", "aws::ids": "id"}[key]
		if field != "" && len(selector) > 1 {
			return nil, key + " cannot be mixed with other keys; keep the IDs or the tags"
		}
		if images {
			field = cmp.Or(field, map[string]string{"aws::name": "name", "aws::owners": "owner"}[key])
		}
		text, _ := selector[key].(string)
		values := strings.Split(text, ",")
		if len(combinations)*len(values) > maxTerms {
			return nil, "its commas make more than 30 combinations; select by a common tag instead"
		}
		var next []map[string]any
		for _, base := range combinations {
			for _, value := range values {
				next = append(next, withValue(base, field, key, strings.TrimSpace(value)))
			}
		}
		combinations = next
	}
	for _, term := range combinations {
		terms = append(terms, term)
	}
	return terms, ""
}

// withValue returns a copy of a term with the field set or, if there is no field, the tag.
func withValue(base map[string]any, field, tag, value string) map[string]any {
	term := maps.Clone(base)
	if field != "" {
		term[field] = value
		return term
	}
	tags := map[string]any{tag: value}
	maps.Copy(tags, object(base).child("tags"))
	term["tags"] = tags
	return term
}
