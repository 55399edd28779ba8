package source

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
)

// KindHelmValues is the Kind of a Document that holds values for the chart of Karpenter's controller.
const KindHelmValues = "HelmValues"

// release is one installation of a chart. A file of values that stands alone has neither name nor chart.
type release struct {
	name, chart string
	// place tells releases of one name apart.
	place string
}

func (s *splitter) newRelease(name, chart string, line int) release {
	return release{name: name, chart: chart, place: fmt.Sprintf("%s:%d", s.file, line)}
}

const renderChart = "run `helm template` with these values and pipe it to this command with `-f -`, or use " + fromCluster

const fromValues = "they are Helm values, from which a chart's templates make the objects; " + renderChart

// inputs are what a release's objects are made from, besides its chart.
type inputs struct {
	// elsewhere lists values that are not in the object, and that those in it win over.
	elsewhere *yaml.Node
	// values is a tree, YAML as text, or nil.
	values *yaml.Node
	// set lists single values by name.
	set *yaml.Node
	// overrides are further layers, of which only the paths are known.
	overrides []*yaml.Node
	patches   []patch
}

// addRelease reads the values of a release that an object describes.
func (s *splitter) addRelease(r release, in inputs) {
	first, before := len(s.documents), s.found()
	var layers []*yaml.Node
	if len(items(in.elsewhere)) > 0 {
		layers = append(layers, terraform.Unknown(in.elsewhere.Line))
	}
	read := s.parseValues(in.values)
	layers = append(layers, read...)
	if in.set != nil {
		layers = append(layers, terraform.SetPaths(in.set))
		read = append(read, terraform.SetValues(in.set))
	}
	for _, values := range read {
		s.addValues(r, values)
	}
	layers = append(layers, in.overrides...)
	for _, p := range in.patches {
		// The chart may add any label.
		p.labelSelector = ""
		if slices.ContainsFunc(s.documents[first:], p.changes) {
			layers = append(layers, terraform.Unknown(p.line))
		}
	}
	var trees terraform.Layers
	for _, layer := range layers {
		trees = append(trees, terraform.Tree{File: s.file, Root: layer})
	}
	s.checkLayers(first, trees)
	for _, values := range read {
		if s.found() == before {
			s.warnOfPoolValues(r, values)
		}
	}
}

// parseValues returns the trees of values that are a tree, YAML as text, or nil.
func (s *splitter) parseValues(values *yaml.Node) []*yaml.Node {
	if isNull(values) {
		return nil
	}
	if values.Kind != yaml.ScalarNode {
		return []*yaml.Node{values}
	}
	roots, err := s.parseScalar(values)
	if m := mentionInText(values.Value, 1); err != nil && m != nil {
		m.line = lineInScalar(values, m.line)
		s.report(m.unread(m.severity(s.named), s.file, "these Helm values are a template, or not valid YAML; "+renderChart))
	}
	return roots
}

// parseScalar parses YAML that stands as text in other YAML.
func (s *splitter) parseScalar(n *yaml.Node) ([]*yaml.Node, error) {
	roots, err := parseYAML([]byte(n.Value), s.usage)
	for _, root := range roots {
		terraform.MoveLines(root, func(line int) int { return lineInScalar(n, line) })
	}
	return roots, err
}

func (s *splitter) addValues(r release, values *yaml.Node) {
	// This is a chart's values.schema.json, which names fields and sets none.
	if lookup(values, "$schema").key != nil {
		return
	}
	if configuresKarpenter(r, s.file, values) {
		d := s.emit(values, k8sschema.GroupVersionKind{Kind: KindHelmValues})
		d.Name, d.Release = r.name, r.place
	}
	var parts *mention
	s.searchValues(values, &parts)
	if parts != nil {
		s.report(parts.unread(Error, s.file, fromValues))
	}
}

// poolsName matches the names under which charts and modules list pools and classes.
const poolsName = `(karpenter_?|default_?)?((ec2_?)?node_?(pools?|class(es)?)|provisioners?|(aws)?node_?templates?)`

var poolsKey = regexp.MustCompile(`(?i)^` + poolsName + `$`)

// karpenterInText tells Karpenter's pools from those of other systems, such as GKE, and from a storage provisioner.
var karpenterInText = regexp.MustCompile(`(?i)karpenter|^(requirements|disruption|ami_?family|capacity_?types?|instance_?(types|famil|categor))`)

// searchValues adds the whole objects in Helm values, such as extraObjects, and finds the first parts of one.
func (s *splitter) searchValues(n *yaml.Node, parts **mention) {
	switch n = resolve(n); {
	case n.Kind == yaml.ScalarNode:
		s.searchText(n, parts)
	case isDeclaration(n) && anyScalar(n, isTemplated):
		m := objectInTree(n)
		s.report(m.unread(m.severity(s.named), s.file, "it is a template in Helm values; "+renderChart))
	case isDeclaration(n):
		s.emit(n, typeOf(n))
	case isObject(n):
		s.unwrap(n)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			s.searchValues(item, parts)
		}
	default:
		for _, e := range entries(n) {
			before := s.found()
			s.searchValues(e.value, parts)
			listsPools := poolsKey.MatchString(e.key.Value) && s.found() == before && anyScalar(e.value, karpenterInText.MatchString)
			isEmpty := len(e.value.Content) == 0 && (isNull(e.value) || e.value.Value == "")
			if *parts == nil && !isEmpty && (listsPools || poolFieldKey.MatchString(e.key.Value)) && !selectsNodes(e) {
				*parts = &mention{line: e.key.Line, what: poolSettings}
			}
		}
	}
}

// selectsNodes is true of an entry such as `nodePool: karpenter-spot`, which only names a pool.
func selectsNodes(e entry) bool {
	return poolsKey.MatchString(e.key.Value) && e.value.Kind == yaml.ScalarNode
}

// searchText reads an object that values hold as text.
func (s *splitter) searchText(n *yaml.Node, parts **mention) {
	m := objectInTree(n)
	if m == nil {
		return
	}
	before := s.found()
	roots, _ := s.parseScalar(n) // What does not parse is reported below.
	for _, root := range roots {
		if root.Kind != yaml.ScalarNode {
			s.searchValues(root, parts)
		}
	}
	switch {
	case s.found() > before:
	case isTemplated(n.Value):
		s.report(m.unread(m.severity(s.named), s.file, "it is a template in Helm values; "+renderChart))
	default:
		s.report(m.unread(Warning, s.file, notYAML))
	}
}

// templateAction leaves out the ${{ }} of CI systems, and the {{resolve:...}} and {{.Field}} that scripts in user data have.
var templateAction = regexp.MustCompile(`(^|[^$])\{\{-?\s+\S|\{\{-?\$?\.(Values|Release)|^\{\{.*\}\}$`)

func isTemplated(text string) bool { return templateAction.MatchString(text) }

// karpenterSetting matches the values that only Karpenter's chart has, also as a dependency of another chart.
var karpenterSetting = regexp.MustCompile(`^karpenter\.settings\.|^(settings\.)?aws\.(defaultInstanceProfile|interruptionQueueName)$|` +
	`^settings\.(aws\.)?(interruptionQueue|reservedENIs|vmMemoryOverheadPercent|isolatedVPC|eksControlPlane|batchMaxDuration|clusterEndpoint|` +
	`featureGates\.(spotToSpotConsolidation|nodeRepair|drift))$`)

func configuresKarpenter(r release, file string, values *yaml.Node) bool {
	if len(values.Content) == 0 || countValues(values) > maxObjectValues {
		return false
	}
	if path.Base(r.chart) == "karpenter" {
		return true
	}
	namedSo := strings.Contains(strings.ToLower(r.name+file), "karpenter")
	return slices.ContainsFunc(leaves(values, nil), func(l Leaf) bool {
		return karpenterSetting.MatchString(l.Key) || (namedSo && strings.HasPrefix(l.Key, "settings."))
	})
}
