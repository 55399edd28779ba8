package karpenter

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

const (
	annotationAliasVersion = "compatibility.karpenter.k8s.aws/v1-alias-version"
	pathImages             = "amiSelectorTerms"
	pathHopLimit           = "metadataOptions.httpPutResponseHopLimit"
)

func (c *converter) convertClassBeta(class *source.Declaration) {
	if !object(class.Spec).has("amiFamily") {
		c.fail(class.Origin, "spec.amiFamily", "a v1beta1 class needs it; set it, for example to AL2023")
		return
	}
	c.addPreV1Defaults(class)
}

// addPreV1Defaults spells out the image and the metadata options that classes implied before v1.
func (c *converter) addPreV1Defaults(class *source.Declaration) {
	spec := object(class.Spec)
	family := spec.text("amiFamily")
	selectsImages := len(spec.items(pathImages)) > 0
	lacksAlias := family == "Ubuntu" || family == "Custom" || source.HasPlaceholder(family)
	switch {
	case lacksAlias && !selectsImages:
		c.fail(class, "spec.amiFamily", "there is no alias for %s images; select one by name or ID", family)
		return
	case family == "Ubuntu":
		spec.set("amiFamily", string(v1.FamilyAL2))
		spec.setDefault("blockDeviceMappings", []any{map[string]any{
			"deviceName": "/dev/sda1", "rootVolume": true, "ebs": map[string]any{"volumeSize": "20Gi", "volumeType": "gp3", "encrypted": true},
		}})
		c.note(class, "amiFamily", "Ubuntu became AL2, whose bootstrap script Ubuntu's EKS images share, with Ubuntu's root disk")
	case !selectsImages:
		alias := strings.ToLower(family) + "@" + cmp.Or(class.Origin.Annotation(annotationAliasVersion), "latest")
		spec.take("amiFamily")
		spec.set(pathImages, []any{map[string]any{"alias": alias}})
		c.note(class, "amiFamily", "became the alias %s", alias)
	}
	if !spec.has(pathHopLimit) {
		spec.set(pathHopLimit, int64(2))
		c.note(class, pathHopLimit, "wrote out the old default of 2, which lets pods reach instance metadata; today's is 1")
	}
	c.finishClass(class)
}

// finishClass does what all generations need.
func (c *converter) finishClass(class *source.Declaration) {
	spec := object(class.Spec)
	for _, path := range []string{"subnetSelectorTerms", "securityGroupSelectorTerms", "capacityReservationSelectorTerms"} {
		for i, term := range spec.items(path) {
			if dropped := dropIgnoredFields(term); len(dropped) > 0 {
				c.findings.Notef(class, source.Path("spec."+path).Index(i),
					"dropped %s, which Karpenter ignored beside an id or name", strings.Join(dropped, " and "))
			}
		}
	}
	for i, term := range spec.items(pathImages) {
		at := source.Path("spec." + pathImages).Index(i)
		switch {
		case term.text("id") == "ami-placeholder":
			c.findings.Errorf(class, at, "ami-placeholder stands for an Ubuntu image that was never chosen; select one by name or ID")
		case strings.HasPrefix(term.text("alias"), "al2@"):
			c.findings.Warnf(class, at, "AL2 images end at Kubernetes 1.32; move to al2023, which needs other user data")
		}
	}
	c.classes = append(c.classes, class)
}

// dropIgnoredFields leaves a term only the field that Karpenter went by, and returns the others.
func dropIgnoredFields(term object) (dropped []string) {
	for _, decides := range []string{"id", "name"} {
		if term.has(decides) {
			dropped = slices.DeleteFunc(slices.Sorted(maps.Keys(term)), func(field string) bool { return field == decides })
			maps.DeleteFunc(term, func(field string, _ any) bool { return field != decides })
			break
		}
	}
	return dropped
}
