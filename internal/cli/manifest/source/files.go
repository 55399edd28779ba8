package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const stdinName = "<stdin>"

// Options says what a command makes of Terraform's output and of Kustomize's patches.
type Options struct {
	// TerraformPlans takes saved plans and refuses states. Otherwise it is the other way round.
	TerraformPlans bool
	// Unpatched reads a pool as it is written, with a warning, where Kustomize would change it. That is otherwise an error.
	Unpatched bool
}

// Contents is what a set of files holds.
type Contents struct {
	Documents []*Document
	// TerraformPlans are the plans that were asked for by name. One that only lies in a folder may be stale.
	TerraformPlans []TerraformPlan
	// Skipped counts the files that hold no document, by what they are.
	Skipped  map[string]int
	Findings Findings
}

const (
	skippedTerraform       = "Terraform"
	skippedTerraformOutput = "Terraform plan or state"
)

// Read returns what is in files, in folders and below them, and on standard input.
// It parses nothing until all of them are known to be within the limits.
func Read(paths []string, stdin io.Reader, options Options) Contents {
	r := newReader(stdin, options)
	for _, path := range paths {
		r.named[absolute(path)] = true
		r.folders = append(r.folders, realPath(path))
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path != Stdin && err == nil && info.IsDir() {
			r.readFolder(path)
		} else {
			r.readFile(path, true)
		}
	}
	r.parse()
	return r.Contents
}

// Parse returns the objects in the contents of one file.
func Parse(name string, data []byte) ([]*Document, Findings) {
	r := newReader(nil, Options{})
	r.add(name, bytes.NewReader(data), true)
	r.parse()
	return r.Documents, r.Findings
}

// FromObject returns the documents of an object that comes from an API and not from a file. Findings name origin as its file.
func FromObject(origin string, object any) ([]*Document, error) {
	encoded, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	// JSON leaves these unescaped, and in a file they would be a line break, a byte-order mark and two errors.
	escaped := strings.NewReplacer("\u0085", `\u0085`, "\ufeff", `\ufeff`, "\ufffe", `\ufffe`, "\uffff", `\uffff`).Replace(string(encoded))
	documents, findings := Parse(origin, []byte(escaped))
	return documents, findings.Err()
}

type reader struct {
	Contents
	stdin   io.Reader
	options Options
	// named holds the paths that were asked for, and seen the files so far.
	named, seen map[string]bool
	// folders are the paths that were asked for, with their links followed.
	folders   []string
	kustomize kustomizations
	usage     usage
	tooLarge  bool

	manifests, configurations, states []file
	// empty names the files that were asked for and hold nothing.
	empty        []string
	ownResources []ownResource
	// rendered holds the files that a Terraform resource has been read from, which are not read again by themselves.
	rendered map[string]bool
	// unread holds a warning for each other file that holds a pool.
	unread Findings
}

func newReader(stdin io.Reader, options Options) *reader {
	return &reader{
		Contents: Contents{Skipped: map[string]int{}}, stdin: stdin, options: options,
		named: map[string]bool{}, seen: map[string]bool{}, rendered: map[string]bool{},
	}
}

// file is one that has been read and not yet parsed.
type file struct {
	name string
	text []byte
	// named is true for a file that was asked for by name, and so is meant to hold objects.
	named bool
}

func (r *reader) fail(path string, err error) {
	finding := Finding{Severity: Error, File: path, Message: err.Error()}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		finding.Message = pathErr.Err.Error()
	}
	if at, ok := errors.AsType[*lineError](err); ok {
		finding.Line, finding.Message = at.line, at.message
	}
	if _, ok := errors.AsType[*limitError](err); ok {
		r.tooLarge = true
	}
	r.Findings = append(r.Findings, finding)
}

// firstSight records a file, and reports whether it is new.
func (r *reader) firstSight(name string) bool {
	key := absolute(name)
	first := !r.seen[key]
	r.seen[key] = true
	return first
}

// readFile reads one file, unless it has been read already. named is false for one that was only found in a folder.
func (r *reader) readFile(path string, named bool) {
	if r.tooLarge {
		return
	}
	name, in := stdinName, r.stdin
	if path != Stdin {
		opened, err := os.Open(path)
		if err != nil {
			r.fail(path, err)
			return
		}
		defer opened.Close()
		name, in = filepath.Clean(path), opened
	}
	if r.firstSight(name) {
		r.add(name, in, named)
	}
}

func (r *reader) add(name string, in io.Reader, named bool) {
	text, err := r.usage.readText(in)
	if err == nil {
		err = r.sort(file{name: name, text: text, named: named})
	}
	if err != nil {
		r.fail(name, err)
	}
}

// sort puts a file with the others of its kind.
func (r *reader) sort(f file) error {
	switch output := classifyTerraformOutput(f.text); {
	case output == notTerraformOutput:
	case !f.named:
		r.Skipped[skippedTerraformOutput]++
		return nil
	case output == planJSON && r.options.TerraformPlans:
		r.usage.planBytes += len(f.text)
		r.TerraformPlans = append(r.TerraformPlans, TerraformPlan{File: f.name, JSON: f.text})
		return nil
	case output == stateJSON && !r.options.TerraformPlans:
		r.usage.planBytes += len(f.text)
		r.states = append(r.states, f)
		return nil
	default:
		return output.whyUnreadable(r.options)
	}
	if err := r.usage.admit(f.text); err != nil {
		return err
	}
	switch {
	case f.named && len(bytes.TrimSpace(f.text)) == 0:
		r.empty = append(r.empty, f.name)
	case terraform.IsFile(f.name), f.named && !isManifestName(f.name) && looksLikeTerraform(f.text):
		r.configurations = append(r.configurations, f)
	default:
		r.manifests = append(r.manifests, f)
	}
	return nil
}

func (r *reader) parse() {
	if r.tooLarge {
		return
	}
	r.readConfigurations()
	for _, f := range r.states {
		r.readState(f)
	}
	for _, f := range r.manifests {
		if !r.rendered[absolute(f.name)] {
			r.parseManifest(f)
		}
		if r.tooLarge {
			r.Documents = nil
			return
		}
	}
	r.reportPatches()
	r.readOwnResources()
	r.Findings = append(r.Findings, slices.DeleteFunc(r.unread, func(f Finding) bool { return r.rendered[absolute(f.File)] })...)
	r.reportEmpty()
}

func (r *reader) parseManifest(f file) {
	roots, err := parseYAML(f.text, &r.usage)
	if err != nil {
		r.fail(f.name, err)
		return
	}
	s := &splitter{file: f.name, named: f.named, usage: &r.usage}
	for _, root := range roots {
		s.add(resolve(root), "", "")
	}
	r.kustomize.add(s.kustomize)
	r.Documents = append(r.Documents, s.documents...)
	r.Findings = append(r.Findings, s.findings...)
}

// reportEmpty fails if there was nothing else, as when the command that was to write the input has failed.
func (r *reader) reportEmpty() {
	severity := Warning
	if len(r.empty) == len(r.seen) {
		severity = Error
	}
	for _, name := range r.empty {
		r.Findings = append(r.Findings, Finding{Severity: severity, File: name, Message: "it is empty; check the command that wrote it"})
	}
}
