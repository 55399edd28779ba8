package source

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/labels"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// This file finds the pools that Kustomize would change. Tenon applies no patch.

const (
	kindKustomization = "Kustomization"
	groupKustomize    = "kustomize.config.k8s.io"
	renderKustomize   = "run `kustomize build` and pipe it to this command with `-f -`, or use " + fromCluster
)

// isKustomizationName matches the files that Kustomize reads, which need no apiVersion or kind.
func isKustomizationName(path string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", kindKustomization}, filepath.Base(path))
}

// patch is a change to the objects that it selects. A selector that is empty selects all.
type patch struct {
	file string
	line int
	// what is such as "patch" or "namePrefix".
	what string
	// group, kind and name are regular expressions.
	group, kind, name, labelSelector string
	// path is the file that holds the patch, if it has one of its own.
	path string
	// folder is that of the kustomization to whose resources it is confined, if they are known.
	folder string
}

// kustomizations is what the files say of Kustomize.
type kustomizations struct {
	patches []patch
	// resources holds the paths that each folder's kustomization lists.
	resources map[string][]string
}

func (k *kustomizations) add(other kustomizations) {
	k.patches = append(k.patches, other.patches...)
	for folder, paths := range other.resources {
		if k.resources == nil {
			k.resources = map[string][]string{}
		}
		k.resources[folder] = paths
	}
}

// readKustomization reads a kustomization or a component.
func (s *splitter) readKustomization(n *yaml.Node) {
	folder := absolute(filepath.Dir(s.file))
	var resources []string
	for _, resource := range slices.Concat(items(child(n, "resources")), items(child(n, "bases")), items(child(n, "components"))) {
		resources = append(resources, filepath.Join(folder, resource.Value))
	}
	patches := s.patchesIn(n)
	// A component patches the resources of whatever includes it.
	if scalar(n, "kind") != "Component" {
		for _, key := range []string{"namePrefix", "nameSuffix"} {
			if scalar(n, key) != "" {
				patches = append(patches, patch{file: s.file, line: child(n, key).Line, what: key})
			}
		}
		for i := range patches {
			patches[i].folder = folder
		}
	}
	s.kustomize.add(kustomizations{patches, map[string][]string{folder: resources}})
	s.warnOfObjectIn(n, patchKeys...)
}

var patchKeys = []string{"patches", "patchesJson6902", "patchesStrategicMerge"}

// patchesIn returns the patches of a kustomization, or of the like in an object of Flux or Argo CD.
func (s *splitter) patchesIn(n *yaml.Node) []patch {
	var patches []patch
	for _, key := range patchKeys {
		for _, item := range items(child(n, key)) {
			patches = append(patches, s.readPatch(item)...)
		}
	}
	for _, item := range items(child(n, "replacements")) {
		replacements := []*yaml.Node{item}
		for _, root := range parseBeside(s.file, scalar(item, "path")) {
			replacements = append(append(replacements, root), items(root)...)
		}
		for _, replacement := range replacements {
			for _, target := range items(child(replacement, "targets")) {
				patches = append(patches, patch{file: s.file, line: item.Line, what: "replacement"}.selecting(child(target, "select")))
			}
		}
	}
	return patches
}

// readPatch returns a patch for the target of an item or, without one, for each object that it is to be merged into.
func (s *splitter) readPatch(item *yaml.Node) []patch {
	p := patch{file: s.file, line: item.Line, what: "patch"}
	body, path := cmp.Or(child(item, "patch"), item), scalar(item, "path")
	if item.Kind == yaml.ScalarNode && !strings.Contains(item.Value, ":") {
		path = item.Value
	}
	objects := []*yaml.Node{body}
	if path != "" {
		p.path = absolute(filepath.Join(filepath.Dir(s.file), path))
		objects = parseBeside(s.file, path)
	} else if body.Kind == yaml.ScalarNode {
		objects, _ = s.parseScalar(body) // Kustomize refuses a patch that does not parse.
	}
	if target := child(item, "target"); !isNull(target) {
		return []patch{p.selecting(target)}
	}
	var patches []patch
	for _, object := range objects {
		if t := typeOf(object); t.Kind != "" {
			p.group, p.kind, p.name = t.Group, t.Kind, scalar(object, "metadata", "name")
			patches = append(patches, p)
		}
	}
	return patches
}

// parseBeside returns the documents of a file that another names. Kustomize fails on one that cannot be read.
func parseBeside(file, path string) []*yaml.Node {
	text, err := readSmallFile(filepath.Join(filepath.Dir(file), path))
	if err != nil {
		return nil
	}
	roots, _ := configurationReader{}.ParseYAML(text)
	return roots
}

func (p patch) selecting(target *yaml.Node) patch {
	p.group, p.kind, p.name = scalar(target, "group"), scalar(target, "kind"), scalar(target, "name")
	p.labelSelector = scalar(target, "labelSelector")
	return p
}

// changes reports whether the patch may select a pool, a class or settings, or the object that holds it.
func (p patch) changes(d *Document) bool {
	if !isDeclaredDocument(d) {
		return false
	}
	return p.selects(d.GroupVersionKind, d.root) || (d.holder != nil && p.selects(typeOf(d.holder), d.holder))
}

func (p patch) selects(t k8sschema.GroupVersionKind, object *yaml.Node) bool {
	if !matchesWhole(p.kind, t.Kind) || !matchesWhole(p.group, t.Group) || !matchesWhole(p.name, scalar(object, "metadata", "name")) {
		return false
	}
	// A kustomization may add labels, so they decide only where nothing else ties the patch to the object.
	selector, err := labels.Parse(p.labelSelector)
	if err != nil || p.kind != "" || p.folder != "" {
		return true
	}
	set := labels.Set{}
	for _, label := range entries(child(object, "metadata", "labels")) {
		set[label.key.Value] = label.value.Value
	}
	return selector.Matches(set)
}

func matchesWhole(pattern, text string) bool {
	if pattern == "" {
		return true
	}
	matched, err := regexp.MatchString("^(?:"+pattern+")$", text)
	return matched || err != nil
}

// namesPool is true of a patch that is plainly meant for a pool, a class or settings.
func (p patch) namesPool() bool {
	return isDeclared(k8sschema.GroupVersionKind{Group: p.group, Kind: p.kind}) || (p.group == "" && declaredKind.MatchString(p.kind))
}

// includes reports whether a file is among the resources of a folder's kustomization, at any depth.
func (k *kustomizations) includes(folder, file string, seen map[string]bool) bool {
	if seen[folder] {
		return false
	}
	seen[folder] = true
	return slices.ContainsFunc(k.resources[folder], func(path string) bool { return path == file || k.includes(path, file, seen) })
}

// reportPatches reports each patch on a pool. A file that is a patch declares nothing, so its objects are dropped.
func (r *reader) reportPatches() {
	holdsPool := map[string]bool{}
	for _, p := range r.kustomize.patches {
		holdsPool[p.path] = false
	}
	var pools []*Document
	r.Documents = slices.DeleteFunc(r.Documents, func(d *Document) bool {
		if len(holdsPool) == 0 || !isDeclaredDocument(d) {
			return false
		}
		_, isPatch := holdsPool[absolute(d.File)]
		if isPatch {
			holdsPool[absolute(d.File)] = true
		} else {
			pools = append(pools, d)
		}
		return isPatch
	})
	for _, p := range r.kustomize.patches {
		at := slices.IndexFunc(pools, func(d *Document) bool {
			return p.changes(d) && (p.folder == "" || p.namesPool() || r.kustomize.includes(p.folder, absolute(d.File), map[string]bool{}))
		})
		severity, target := Warning, "a pool or class that is not in these files"
		if at >= 0 {
			target = fmt.Sprintf("%s/%s at %s", pools[at].Kind, pools[at].Name, pools[at].Place())
			if !r.options.Unpatched {
				severity = Error
			}
		} else if !p.namesPool() && !holdsPool[p.path] {
			continue
		}
		r.Findings = append(r.Findings, Finding{Severity: severity, File: p.file, Line: p.line,
			Message: fmt.Sprintf("this Kustomize %s changes %s, and Tenon does not apply it; %s", p.what, target, renderKustomize)})
	}
}
