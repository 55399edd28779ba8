// Package karpenter converts every generation of Karpenter's objects to Tenon's.
// It keeps their meaning, implicit defaults included, and reports where it cannot. Start at Convert.
package karpenter

import (
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// The API groups of Karpenter and its relatives.
const (
	Group         = "karpenter.sh"
	AWSGroup      = "karpenter.k8s.aws"
	BufferGroup   = "autoscaling.x-k8s.io"
	autoModeGroup = "eks.amazonaws.com"
)

// GlobalSettings is the ConfigMap that held what later moved into classes.
const GlobalSettings = "karpenter-global-settings"

// Options supplies what the objects do not hold.
type Options struct {
	// InstanceProfile is for v1alpha1 templates that name none.
	InstanceProfile string
	// Shapes are the instance types that pools choose from. Nil stands for the built-in catalogue.
	Shapes []catalog.Shape
	// BesideKarpenter says that the result will be applied while Karpenter runs, so that it must not take Karpenter's queue.
	BesideKarpenter bool
	// SkipControllerSettings leaves Helm values and the controller's Deployment unread.
	SkipControllerSettings bool
	// Placeholders and References say whether a controller's setting is kept if it holds one such as ${NAME}, or one of Terraform's.
	Placeholders, References bool
}

// Converts reports whether Convert has a use for the document, or an objection to it.
func Converts(d *source.Document) bool {
	switch d.Group {
	case Group:
		// These are the state of a running controller, not declarations.
		return d.Kind != "NodeClaim" && d.Kind != "Machine"
	case AWSGroup:
		return true
	case BufferGroup:
		return d.Kind == "CapacityBuffer"
	case autoModeGroup:
		return d.Kind == "NodeClass"
	}
	return isGlobalSettings(d)
}

type converter struct {
	// documents is the whole input, in which buffers find their workloads.
	documents []*source.Document
	options   Options
	globals   object

	pools, classes []*source.Declaration
	settings       *source.Declaration
	kubelets       map[*source.Declaration]poolKubelet
	findings       source.Findings
}

// Convert returns the declarations for those of the documents that it Converts, or that hold settings.
func Convert(documents []*source.Document, options Options) ([]*source.Declaration, source.Findings) {
	c := &converter{documents: documents, options: options, kubelets: map[*source.Declaration]poolKubelet{}}
	ours := slices.DeleteFunc(slices.Clone(documents), func(d *source.Document) bool { return !Converts(d) })
	ours = slices.DeleteFunc(ours, isGlobalSettings)
	// Some of the controller's settings go into templates, and buffers go into pools.
	c.convertSettings()
	order := map[string]int{"CapacityBuffer": 1}
	slices.SortStableFunc(ours, func(a, b *source.Document) int { return order[a.Kind] - order[b.Kind] })
	for _, d := range ours {
		c.convert(d)
	}
	c.moveKubeletsToClasses()
	c.labelPoolsForOverlays()
	declarations := slices.Concat(c.classes, c.pools)
	if c.settings != nil {
		declarations = append(declarations, c.settings)
	}
	return declarations, c.findings
}

func (c *converter) convert(d *source.Document) {
	converters := map[string]func(*source.Document){
		Group + "/v1 NodePool":                   reading[poolV1](c, v1.KindNodePool, c.convertPoolV1),
		Group + "/v1beta1 NodePool":              reading[poolBeta](c, v1.KindNodePool, c.convertPoolBeta),
		Group + "/v1alpha5 Provisioner":          reading[provisioner](c, v1.KindNodePool, c.convertProvisioner),
		Group + "/v1alpha1 NodeOverlay":          reading[overlay](c, "", c.convertOverlay),
		AWSGroup + "/v1 EC2NodeClass":            reading[v1.EC2NodeClassSpec](c, v1.KindEC2NodeClass, c.finishClass),
		AWSGroup + "/v1beta1 EC2NodeClass":       reading[v1.EC2NodeClassSpec](c, v1.KindEC2NodeClass, c.convertClassBeta),
		AWSGroup + "/v1alpha1 AWSNodeTemplate":   reading[nodeTemplate](c, v1.KindEC2NodeClass, c.convertNodeTemplate),
		BufferGroup + "/v1alpha1 CapacityBuffer": c.convertBuffer,
		BufferGroup + "/v1beta1 CapacityBuffer":  c.convertBuffer,
	}
	written := d.GroupVersion().String() + " " + d.Kind
	if convert, ok := converters[written]; ok {
		convert(d)
		return
	}
	if d.Group == autoModeGroup {
		c.fail(d, "kind", "%s", autoModeAdvice(d.Name))
		return
	}
	var known []string
	for name := range converters {
		if strings.HasPrefix(name, "karpenter.") {
			known = append(known, name)
		}
	}
	slices.Sort(known)
	c.fail(d, "apiVersion", "%s cannot be converted; the known kinds are %s", written, strings.Join(known, ", "))
}

func autoModeAdvice(name string) string {
	return "NodeClass " + name + " belongs to EKS Auto Mode, whose images and nodes AWS manages, and cannot be converted; write an EC2NodeClass instead"
}

// reading returns a function that starts a declaration of the kind from a document, and has convert finish it.
// A document that does not have the shape Spec is only reported.
func reading[Spec any](c *converter, kind string, convert func(*source.Declaration)) func(*source.Document) {
	return func(d *source.Document) {
		value, findings := source.ValueOf[source.Manifest[Spec]](d)
		c.findings = append(c.findings, findings...)
		if len(findings) == 0 {
			convert(source.Declare(kind, d, value))
		}
	}
}

func (c *converter) clusterSettings(origin *source.Document) *source.Declaration {
	if c.settings == nil {
		c.settings = &source.Declaration{Kind: v1.KindClusterSettings, Name: v1.ClusterSettingsName, Spec: map[string]any{}, Origin: origin}
	}
	return c.settings
}

// relocate renames a part of a spec, and remembers where it was written.
func relocate(d *source.Declaration, from, to string) {
	spec := object(d.Spec)
	spec.set(to, spec.take(from))
	d.Relocations = append(d.Relocations, source.Relocation{To: source.Path("spec." + to), From: source.Path("spec." + from)})
}

func (c *converter) fail(d source.Subject, path, format string, args ...any) {
	c.findings.Errorf(d, source.Path(path), format, args...)
}

// note reports a changed meaning at a path of the spec, as Tenon spells it.
func (c *converter) note(d *source.Declaration, path, format string, args ...any) {
	c.findings.Notef(d, source.Path(strings.TrimSuffix("spec."+path, ".")), format, args...)
}
