package source

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
)

// unwrap adds the pools, classes and settings that an object of another kind holds.
func (s *splitter) unwrap(n *yaml.Node) {
	name := scalar(n, "metadata", "name")
	spec := child(n, "spec")
	switch typeOf(n).GroupKind().String() {
	case "Object.kubernetes.crossplane.io", "Object.kubernetes.m.crossplane.io":
		s.unwrapObject(n)
	case "Composition.apiextensions.crossplane.io":
		s.unwrapComposition(spec, nil)
	case "Release.helm.crossplane.io", "Release.helm.m.crossplane.io":
		parameters := child(spec, "forProvider")
		s.addRelease(s.newRelease(name, scalar(parameters, "chart", "name"), n.Line), crossplaneInputs(parameters))
	case "HelmRelease.helm.toolkit.fluxcd.io":
		s.addRelease(s.newRelease(name, scalar(spec, "chart", "spec", "chart")+scalar(spec, "chartRef", "name"), n.Line), s.fluxInputs(spec))
	case "Kustomization." + groupKustomize, "Component." + groupKustomize:
		s.readKustomization(n)
	case "Kustomization.kustomize.toolkit.fluxcd.io":
		s.kustomize.add(kustomizations{patches: s.patchesIn(spec)})
	case "PatchTransformer", "PatchJson6902Transformer":
		s.kustomize.add(kustomizations{patches: s.readPatch(n)})
	case "Application.argoproj.io":
		s.unwrapApplication(name, spec)
	case "ApplicationSet.argoproj.io":
		s.unwrapApplication(name, child(spec, "template", "spec"))
	default:
		s.warnOfObjectIn(n)
	}
}

// warnOfObjectIn covers the kinds that are not unwrapped. What they hold may be an example or a policy's pattern.
func (s *splitter) warnOfObjectIn(n *yaml.Node, except ...string) {
	for e := range pairs(n) {
		if e.key.Value == "metadata" || e.key.Value == "status" || slices.Contains(except, e.key.Value) {
			continue
		}
		if m := objectInTree(e.value); m != nil {
			s.report(m.unread(Warning, s.file, "it is inside "+withArticle(cmp.Or(scalar(n, "kind"), kindKustomization))+"; pass what is made from that, "+
				"such as the output of `kustomize build`, or use "+fromCluster))
			return
		}
	}
}

// unwrapObject reads an Object of provider-kubernetes.
func (s *splitter) unwrapObject(n *yaml.Node) {
	spec := child(n, "spec")
	manifest := child(spec, "forProvider", "manifest")
	policies := child(spec, "managementPolicies")
	writes := slices.ContainsFunc(items(policies), func(p *yaml.Node) bool { return p.Value == "*" || p.Value == "Create" || p.Value == "Update" })
	onlyObserves := scalar(spec, "managementPolicy") == "Observe" || (!isNull(policies) && !writes)
	patched := slices.ContainsFunc(items(child(spec, "references")), func(r *yaml.Node) bool { return child(r, "patchesFrom") != nil })
	switch m := objectInTree(manifest); {
	case manifest == nil, onlyObserves:
	case patched && m != nil:
		s.report(m.unread(m.severity(s.named), s.file, "Crossplane fills in parts of it from the Object's references; use "+fromCluster))
	case isDeclaration(manifest):
		s.emit(withName(manifest, scalar(n, "metadata", "name")), typeOf(manifest))
	default:
		s.unwrap(manifest)
	}
}

// withName returns the object with a name, which provider-kubernetes takes from the Object if the manifest has none.
func withName(object *yaml.Node, name string) *yaml.Node {
	if scalar(object, "metadata", "name") != "" {
		return object
	}
	metadata := &yaml.Node{Kind: yaml.MappingNode, Line: object.Line}
	setEntry(metadata, "name", textNode(name, object.Line))
	named := &yaml.Node{Kind: yaml.MappingNode, Line: object.Line}
	for _, e := range entries(object) {
		if e.key.Value == "metadata" {
			metadata.Content = append(metadata.Content, e.value.Content...)
		} else {
			named.Content = append(named.Content, e.key, e.value)
		}
	}
	setEntry(named, "metadata", metadata)
	return named
}

const renderComposition = "run `crossplane render XR COMPOSITION FUNCTIONS` and pipe it to this command with `-f -`, or use " + fromCluster

// unwrapComposition reads the resources of a Composition, or of a step of its pipeline, wherever they stand.
func (s *splitter) unwrapComposition(n *yaml.Node, patchSets []*yaml.Node) {
	n = resolve(n)
	switch base := child(n, "base"); {
	case n == nil:
	case base != nil:
		s.unwrapComposed(base, slices.ContainsFunc(items(child(n, "patches")), func(p *yaml.Node) bool { return changes(p, base, patchSets) }))
	case n.Kind == yaml.ScalarNode || isDeclaration(n):
		if m := objectInTree(n); m != nil {
			s.report(m.unread(m.severity(s.named), s.file, "a function of this Composition makes it; "+renderComposition))
		}
	default:
		patchSets = slices.Concat(items(child(n, "patchSets")), patchSets)
		for _, member := range n.Content {
			s.unwrapComposition(member, patchSets)
		}
	}
}

func (s *splitter) unwrapComposed(base *yaml.Node, patched bool) {
	inner := &splitter{file: s.file, named: s.named, usage: s.usage}
	if isDeclaration(base) {
		inner.emit(base, typeOf(base))
	} else {
		inner.unwrap(base)
	}
	s.report(inner.findings...)
	for _, d := range inner.documents {
		m := &mention{line: d.root.Line, what: withArticle(d.Kind), own: isOwnGroup(d.Group)}
		severity := m.severity(s.named)
		if d.Kind == KindHelmValues {
			m.what, severity = "settings of Karpenter's controller", Warning
		}
		// Crossplane makes up a name where the base has none.
		if unnamed := d.Name == "" && d.Kind != KindHelmValues; patched || unnamed {
			s.report(m.unread(severity, s.file, "this Composition fills in parts of it for each composite resource; "+renderComposition))
		} else {
			s.documents = append(s.documents, d)
		}
	}
}

// changes reports whether a patch writes to what a base declares, as opposed to its labels, its provider or the composite.
func changes(patch, base *yaml.Node, patchSets []*yaml.Node) bool {
	kind := scalar(patch, "type")
	if kind == "PatchSet" {
		at := slices.IndexFunc(patchSets, func(set *yaml.Node) bool { return scalar(set, "name") == scalar(patch, "patchSetName") })
		return at < 0 || slices.ContainsFunc(items(child(patchSets[at], "patches")), func(p *yaml.Node) bool { return changes(p, base, nil) })
	}
	if strings.HasPrefix(kind, "To") || strings.HasPrefix(kind, "CombineTo") {
		return false
	}
	target := scalar(patch, "toFieldPath")
	if target == "" {
		target = scalar(patch, "fromFieldPath")
	}
	inSpec := strings.HasPrefix(target, "spec") && !strings.HasPrefix(target, "spec.providerConfigRef")
	renames := target == "metadata.name" || strings.Contains(target, "external-name")
	namedInside := scalar(base, "spec", "forProvider", "manifest", "metadata", "name") != ""
	return inSpec || (renames && !namedInside)
}

// unwrapApplication reads the Helm values of each of an Argo CD Application's sources.
func (s *splitter) unwrapApplication(name string, spec *yaml.Node) {
	for _, source := range append(items(child(spec, "sources")), child(spec, "source")) {
		s.kustomize.add(kustomizations{patches: s.patchesIn(child(source, "kustomize"))})
		helm := child(source, "helm")
		if helm == nil {
			continue
		}
		release := s.newRelease(name, scalar(source, "chart"), source.Line)
		// Argo CD ignores values where there is a valuesObject.
		values := child(helm, "valuesObject")
		if isNull(values) {
			values = child(helm, "values")
		}
		in := inputs{elsewhere: child(helm, "valueFiles"), values: values, set: child(helm, "parameters")}
		if files := child(helm, "fileParameters"); files != nil {
			in.overrides = append(in.overrides, terraform.SetPaths(files))
		}
		s.addRelease(release, in)
	}
}

func (s *splitter) fluxInputs(spec *yaml.Node) inputs {
	in := inputs{elsewhere: child(spec, "valuesFrom"), values: child(spec, "values")}
	// A reference with a targetPath wins even over the values in the object.
	for _, reference := range items(in.elsewhere) {
		if path := child(reference, "targetPath"); !isNull(path) {
			in.overrides = append(in.overrides, terraform.SetPath(path))
		}
	}
	for _, renderer := range items(child(spec, "postRenderers")) {
		in.patches = append(in.patches, s.patchesIn(child(renderer, "kustomize"))...)
	}
	return in
}

func crossplaneInputs(parameters *yaml.Node) inputs {
	in := inputs{elsewhere: child(parameters, "valuesFrom"), values: child(parameters, "values"), set: child(parameters, "set")}
	for _, patches := range items(child(parameters, "patchesFrom")) {
		in.overrides = append(in.overrides, terraform.Unknown(patches.Line))
	}
	return in
}
