package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
)

// templateName matches the endings that template engines' files have.
var templateName = regexp.MustCompile(`(?i)\.(tftpl|tpl|tmpl|gotmpl|template|envsubst|j2|jinja2?|in)$`)

// inputsName matches the files from which Terraform and Terragrunt take a module's inputs.
var inputsName = regexp.MustCompile(`\.(tfvars|hcl)$`)

func isManifestName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) && !terraform.IsFile(path)
}

func (r *reader) readFolder(root string) {
	var manifests, others []string
	found := false
	// The separator makes the walk follow a root that is a link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		hidden := entry != nil && strings.HasPrefix(entry.Name(), ".") && filepath.Clean(path) != filepath.Clean(root)
		switch {
		case err != nil:
			r.fail(path, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden, entry.IsDir():
		case r.named[absolute(path)]:
			// It is read as a file that was asked for.
			found = true
		case !isManifestName(path) && !isKustomizationName(path):
			others = append(others, path)
		case len(manifests) == maxFiles:
			return &limitError{fmt.Sprintf("it holds more than %d manifests; name a smaller folder", maxFiles)}
		default:
			manifests = append(manifests, path)
		}
		return nil
	})
	if err != nil {
		r.fail(root, err)
		return
	}
	for _, path := range manifests {
		r.readFile(path, false)
	}
	found = found || len(manifests) > 0
	for _, path := range others {
		found = r.searchFile(path) || found
	}
	if !found {
		r.fail(root, errors.New("it holds no .yaml, .yml, .json or .tf file"))
	}
}

// searchFile takes a file of a folder that is not named like a manifest, and reports whether it is of any use.
// One that cannot be read, such as a program or an image, holds no pool.
func (r *reader) searchFile(path string) bool {
	switch info, err := os.Stat(path); {
	case err != nil:
		return false
	case info.IsDir():
		return r.searchLink(path)
	case info.Mode().IsRegular() && archiveName.MatchString(path):
		return r.searchArchive(path)
	}
	text, err := readSmallFile(path)
	if err != nil {
		return false
	}
	name := filepath.Clean(path)
	if terraform.IsFile(name) {
		if r.firstSight(name) {
			r.configurations = append(r.configurations, file{name: name, text: text})
		}
		return true
	}
	find := objectInText
	if templateName.MatchString(name) || inputsName.MatchString(name) {
		find = mentionInText
	}
	m := find(string(text), 1)
	if m == nil && inputsName.MatchString(name) {
		m = poolsInInputs(string(text))
	}
	if m == nil || classifyTerraformOutput(text) != notTerraformOutput {
		return false
	}
	_, err = os.Stat(templateName.ReplaceAllString(name, ""))
	switch hasResult := err == nil; {
	case templateName.MatchString(name) && !hasResult:
		r.readFile(name, false)
	case r.firstSight(name):
		r.unread = append(r.unread, Finding{Severity: Warning, File: name, Line: m.line, Message: "this holds " + m.what +
			", and is not read, because its name is not that of a manifest; if it is one, name it with -f, and otherwise pass the YAML that is made from it"})
	}
	return true
}

// maxSmallFile is far more than anyone writes by hand.
const maxSmallFile = 4 << 20

// readSmallFile returns the text of a file that was not asked for by name. Text in an 8-bit encoding is returned as it is,
// so that a comment in one hides no pool.
func readSmallFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSmallFile {
		return nil, fmt.Errorf("it is not a plain file of at most %d MiB", maxSmallFile>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := ToUTF8(data)
	if err != nil && !bytes.Contains(data, []byte{0}) {
		return data, nil
	}
	return text, err
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
