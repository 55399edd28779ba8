package source

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
)

var blockStart = regexp.MustCompile(`^(resource|module)[ \t]+"[\w-]+"[ \t]+("[\w-]+"[ \t]*)?\{`)

// looksLikeTerraform finds a line that no manifest has, so that a configuration is known on standard input too.
func looksLikeTerraform(text []byte) bool {
	for line := range bytes.Lines(text) {
		if blockStart.Match(line) {
			return true
		}
	}
	return false
}

// configurationReader lets package terraform read the files that a configuration names.
type configurationReader struct{}

func (configurationReader) ReadText(path string) ([]byte, error) { return readSmallFile(path) }

func (configurationReader) ParseYAML(text []byte) ([]*yaml.Node, *terraform.Problem) {
	var u usage
	var roots []*yaml.Node
	err := u.admit(text)
	if err == nil {
		roots, err = parseYAML(text, &u)
	}
	if at, ok := errors.AsType[*lineError](err); ok {
		return nil, &terraform.Problem{Line: at.line, Message: at.message}
	} else if err != nil {
		return nil, &terraform.Problem{Message: err.Error()}
	}
	return roots, nil
}

// readConfigurations reads the Terraform files, folder by folder, since the files of a folder share their locals.
func (r *reader) readConfigurations() {
	byFolder := map[string][]file{}
	for _, f := range r.configurations {
		byFolder[filepath.Dir(f.name)] = append(byFolder[filepath.Dir(f.name)], f)
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		r.readModule(folder, byFolder[folder])
	}
}

func (r *reader) readModule(folder string, files []file) {
	module := terraform.NewModule(folder, configurationReader{})
	var parsed []file
	for _, f := range files {
		problem := module.Add(f.name, f.text)
		switch {
		case problem == nil:
			parsed = append(parsed, f)
		case f.named || objectInText(string(f.text), 1) != nil:
			r.Findings = append(r.Findings, Finding{Severity: Error, File: problem.File, Line: problem.Line, Message: problem.Message})
		default:
			r.Skipped[skippedTerraform]++
		}
	}
	if files[0].name != stdinName {
		addSiblings(module, folder, files)
	}
	used := map[terraform.Span]bool{}
	holds := map[string]bool{}
	for _, f := range parsed {
		for _, resource := range module.Resources(f.name) {
			if r.readResource(resource, f.named) {
				holds[f.name] = true
				for _, span := range resource.Sources {
					used[span] = true
				}
			}
		}
	}
	for _, f := range parsed {
		unused := slices.DeleteFunc(module.Arguments(f.name), func(s terraform.Span) bool { return used[s] })
		inArguments := r.reportUnused(unused, module.Commands(f.name), f.named)
		inInputs := r.reportInputs(module.Inputs(f.name))
		if !inArguments && !inInputs && !holds[f.name] {
			r.Skipped[skippedTerraform]++
		}
	}
}

// addSiblings adds the folder's other files for the sake of their locals. Those of a file that cannot be read stay unknown.
func addSiblings(module *terraform.Module, folder string, given []file) {
	siblings, _ := os.ReadDir(folder)
	for _, sibling := range siblings {
		name := filepath.Join(folder, sibling.Name())
		if !terraform.IsFile(name) || slices.ContainsFunc(given, func(f file) bool { return f.name == name }) {
			continue
		}
		if text, err := readSmallFile(name); err == nil {
			module.Add(name, text)
		}
	}
}

// reportUnused reports the pools in arguments that no resource was read from, and whether there is one.
func (r *reader) reportUnused(arguments, commands []terraform.Span, named bool) (found bool) {
	for _, span := range arguments {
		m := mentionInText(span.Text, span.Line)
		if m == nil {
			continue
		}
		found = true
		severity := Warning
		if m.whole {
			severity = m.severity(named)
		}
		why := "in Terraform, only what plainly reaches a kubectl_manifest, kubernetes_manifest or helm_release is read; " + FromState
		if slices.Contains(commands, span) {
			why = "a provisioner's command applies it, so no state has it; move the YAML to a file of its own, or use " + fromCluster
		}
		r.Findings = append(r.Findings, m.unread(severity, span.File, why))
	}
	return found
}

var emptyValue = regexp.MustCompile(`^(\{\s*\}|\[\s*\]|null|true|false|"[^"]*")$`)

// reportInputs reports the lists of Karpenter's pools that are passed to other modules, and whether there is one.
func (r *reader) reportInputs(inputs []terraform.Input) (found bool) {
	for _, in := range inputs {
		listsPools := poolsKey.MatchString(in.Name) && !emptyValue.MatchString(in.Text) && groupInText.MatchString(in.Module+in.Name+in.Text)
		// One with a mention has been reported as an unused argument.
		if listsPools && mentionInText(in.Text, in.Line) == nil {
			found = true
			m := &mention{line: in.Line, what: poolSettings}
			r.Findings = append(r.Findings, m.unread(Warning, in.File, "a module makes the objects from them; "+FromState))
		}
	}
	return found
}

// readResource adds what a resource holds, and reports whether that accounts for any pool in its sources.
// A resource that has nothing to do with pools never fails a command.
func (r *reader) readResource(resource *terraform.Resource, named bool) bool {
	if strings.HasPrefix(resource.Type, "tenon_") {
		r.ownResources = append(r.ownResources, ownResource{resource, named})
		return true
	}
	s := r.splitResource(resource, named)
	r.kustomize.add(s.kustomize)
	relevant := s.relevant || slices.ContainsFunc(s.documents, concernsPools)
	if resource.Problem != nil {
		relevant = r.reportProblem(resource, named, relevant) || relevant
	}
	if !relevant {
		if named && len(s.findings) == 0 {
			r.addDocuments(s.documents)
		}
		// A resource whose count is 0 holds nothing, whatever its text says.
		return len(resource.Trees) == 0 && resource.Problem == nil
	}
	r.addDocuments(s.documents)
	r.Findings = append(r.Findings, s.findings...)
	if slices.ContainsFunc(s.documents, isDeclaredDocument) {
		r.warnOfInstances(resource)
	}
	for _, name := range resource.Files {
		r.rendered[absolute(name)] = true
	}
	return true
}

func (r *reader) splitResource(resource *terraform.Resource, named bool) *splitter {
	s := &splitter{file: resource.File, named: named, usage: &r.usage, converts: resource.Type == terraform.TypeKubernetesManifest}
	release := s.newRelease(resource.Address, resource.Chart, resource.Line)
	for _, tree := range resource.Trees {
		s.file = tree.File
		if resource.Type == terraform.TypeHelmRelease {
			s.addValues(release, resolve(tree.Root))
		} else {
			s.add(resolve(tree.Root), "", "")
		}
	}
	for _, layers := range resource.Releases {
		s.checkLayers(0, layers)
	}
	for _, tree := range resource.Trees {
		if resource.Type == terraform.TypeHelmRelease && len(s.findings) == 0 && !slices.ContainsFunc(s.documents, isDeclaredDocument) {
			s.file = tree.File
			s.warnOfPoolValues(release, resolve(tree.Root))
		}
	}
	return s
}

func concernsPools(d *Document) bool {
	holdsSettings := (d.Kind == "ConfigMap" || d.Kind == "Deployment") && strings.HasPrefix(d.Name, "karpenter")
	return isDeclared(d.GroupVersionKind) || d.Kind == KindHelmValues || holdsSettings
}

// addDocuments leaves out an object that another resource has read unchanged from the same file.
func (r *reader) addDocuments(documents []*Document) {
	for _, d := range documents {
		same := func(other *Document) bool {
			return other.File == d.File && other.Name == d.Name && other.Release == d.Release && reflect.DeepEqual(other.root, d.root)
		}
		if !slices.ContainsFunc(r.Documents, same) {
			r.Documents = append(r.Documents, d)
		}
	}
}

// reportProblem says what a resource lacks, and reports whether that may be a pool.
func (r *reader) reportProblem(resource *terraform.Resource, named, relevant bool) (holdsPool bool) {
	problem := resource.Problem
	finding := Finding{Severity: Warning, File: problem.File, Line: problem.Line, Object: resource.Address, Message: problem.Message}
	if !strings.HasPrefix(problem.Message, "not valid") {
		finding.Message += "; " + FromState
	}
	for _, span := range resource.Sources {
		if m := mentionInText(span.Text, span.Line); m != nil {
			holdsPool = true
			finding.Severity = m.severity(named)
		}
	}
	mayHoldPool := resource.Type != terraform.TypeHelmRelease && (named || r.mayHidePool(resource))
	if !holdsPool && strings.HasPrefix(problem.Message, "not valid") {
		// The parser may quote a word of the text, and this may be a Secret.
		finding.Message = "it holds text that is not valid YAML"
	}
	if holdsPool || relevant || mayHoldPool || strings.Contains(resource.Chart, "karpenter") {
		r.Findings = append(r.Findings, finding)
	}
	return holdsPool
}

var poolInName = regexp.MustCompile(`(?i)node[_-]?(pool|class)`)

// mayHidePool reports whether a resource that cannot be read is named after a pool, or applies files that nothing else reads.
func (r *reader) mayHidePool(resource *terraform.Resource) bool {
	if len(resource.Files) > 0 {
		return false
	}
	names := resource.Address
	for _, span := range resource.Sources {
		if !strings.Contains(span.Text, "\n") {
			names += " " + span.Text
		}
	}
	if poolInName.MatchString(names) && !strings.Contains(strings.ToLower(names), "crd") {
		return true
	}
	elsewhere := slices.ContainsFunc(resource.Folders, func(folder string) bool { return !r.walks(folder) })
	return resource.ReadsFiles && (elsewhere || len(resource.Folders) == 0)
}

func (r *reader) warnOfInstances(resource *terraform.Resource) {
	if resource.InstancesComputed {
		r.Findings = append(r.Findings, Finding{
			Severity: Warning, File: resource.File, Line: resource.Line, Object: resource.Address,
			Message: "Terraform computes its count or for_each, and it is read as one instance; for those that exist, " + FromState,
		})
	}
}

func (r *reader) readState(f file) {
	resources, err := terraform.StateResources(f.name, f.text, configurationReader{})
	if err != nil {
		r.fail(f.name, err)
	}
	for _, resource := range resources {
		r.readResource(resource, true)
	}
}
