package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Contents is what a set of files holds.
type Contents struct {
	Documents []*Document
	// TerraformPlans are the plans that were asked for by name. One that only lies in a folder may be stale.
	TerraformPlans []TerraformPlan
	Findings       Findings
}

// Read returns what is in files, in folders and below them, and on standard input.
// It parses nothing until all of them are known to be within the limits.
func Read(paths []string, stdin io.Reader) Contents {
	r := &reader{stdin: stdin, seen: map[string]bool{}}
	for _, path := range paths {
		if info, err := os.Stat(path); path != Stdin && err == nil && info.IsDir() {
			r.readFolder(path)
		} else {
			r.readFile(path, true)
		}
	}
	documents, findings := r.parse()
	return Contents{Documents: documents, TerraformPlans: r.plans, Findings: findings}
}

// Parse returns the objects in the contents of one file.
func Parse(name string, data []byte) ([]*Document, Findings) {
	r := &reader{}
	r.add(name, bytes.NewReader(data), true)
	return r.parse()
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
	stdin    io.Reader
	seen     map[string]bool
	usage    usage
	tooLarge bool
	files    []file
	plans    []TerraformPlan
	findings Findings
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
	r.findings = append(r.findings, finding)
}

func (r *reader) readFolder(root string) {
	var found []string
	// The separator makes the walk follow a root that is a link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		hidden := entry != nil && strings.HasPrefix(entry.Name(), ".") && filepath.Clean(path) != filepath.Clean(root)
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
		switch {
		case err != nil:
			r.fail(path, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && !entry.IsDir() && isManifest:
			found = append(found, path)
			if len(found) > maxFiles {
				return &limitError{fmt.Sprintf("it holds more than %d manifests; name a smaller folder", maxFiles)}
			}
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = errors.New("it holds no .yaml, .yml or .json file")
	}
	if err != nil {
		r.fail(root, err)
	}
	for _, path := range found {
		r.readFile(path, false)
	}
}

// readFile reads one file, unless it has been read already. named is false for one that was only found in a folder.
func (r *reader) readFile(path string, named bool) {
	if r.tooLarge {
		return
	}
	name := "<stdin>"
	key := Stdin
	in := r.stdin
	if path != Stdin {
		opened, err := os.Open(path)
		if err != nil {
			r.fail(path, err)
			return
		}
		defer opened.Close()
		name = filepath.Clean(path)
		in = opened
		if key, err = filepath.Abs(path); err != nil {
			key = name
		}
	}
	if !r.seen[key] {
		r.seen[key] = true
		r.add(name, in, named)
	}
}

func (r *reader) add(name string, in io.Reader, named bool) {
	text, err := r.usage.readText(in)
	if err != nil {
		r.fail(name, err)
		return
	}
	switch output := classifyTerraformOutput(text); {
	case output == notTerraformOutput:
		err = r.usage.admit(text)
	case !named:
		// What Terraform has written beside its configuration is counted with the unrelated files.
		text = []byte("terraform: output")
	case output == planJSON:
		r.usage.planBytes += len(text)
		r.plans = append(r.plans, TerraformPlan{File: name, JSON: text})
		return
	default:
		err = output.whyUnreadable()
	}
	if err != nil {
		r.fail(name, err)
		return
	}
	r.files = append(r.files, file{name: name, text: text, named: named})
}

func (r *reader) parse() ([]*Document, Findings) {
	var documents []*Document
	for _, f := range r.files {
		if r.tooLarge {
			return nil, r.findings
		}
		roots, err := parseYAML(f.text, &r.usage)
		if err != nil {
			r.fail(f.name, err)
			continue
		}
		found, findings := split(f, roots)
		documents = append(documents, found...)
		r.findings = append(r.findings, findings...)
	}
	return documents, r.findings
}
