package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Limits, all well above real use.
const (
	maxFileBytes = 64 << 20
	maxFiles     = 20_000
	maxDepth     = 100
	// maxAliased is how many values aliases may add to a file.
	maxAliased = 1_000_000
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Read returns the objects in files, in folders and below them, and on standard input.
func Read(paths []string, stdin io.Reader) ([]*Document, Findings) {
	r := &reader{stdin: stdin, seen: map[string]bool{}}
	for _, path := range paths {
		if info, err := os.Stat(path); path != Stdin && err == nil && info.IsDir() {
			r.folder(path)
		} else {
			r.file(path, true)
		}
	}
	return r.documents, r.findings
}

type reader struct {
	stdin     io.Reader
	seen      map[string]bool
	documents []*Document
	findings  Findings
}

func (r *reader) fail(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.findings = append(r.findings, Finding{Severity: Error, File: path, Message: err.Error()})
}

func (r *reader) folder(root string) {
	found := 0
	// The separator makes the walk follow a root that is a link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		hidden := entry != nil && strings.HasPrefix(entry.Name(), ".") && filepath.Clean(path) != filepath.Clean(root)
		switch {
		case err != nil:
			r.fail(path, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			if found++; found > maxFiles {
				return fmt.Errorf("it holds more than %d manifests; name a smaller folder", maxFiles)
			}
			r.file(path, false)
		}
		return nil
	})
	if err == nil && found == 0 {
		err = errors.New("it holds no .yaml, .yml or .json file")
	}
	if err != nil {
		r.fail(root, err)
	}
}

// file reads one file, unless it has been read already. named is false for one that was only found in a folder.
func (r *reader) file(path string, named bool) {
	name, key, in := "<stdin>", Stdin, r.stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			r.fail(path, err)
			return
		}
		defer file.Close()
		name, in = filepath.Clean(path), file
		if key, err = filepath.Abs(path); err != nil {
			key = name
		}
	}
	if r.seen[key] {
		return
	}
	r.seen[key] = true
	data, err := io.ReadAll(io.LimitReader(in, maxFileBytes+1))
	if len(data) > maxFileBytes {
		err = fmt.Errorf("it is larger than %d MiB; split it", maxFileBytes>>20)
	}
	if err != nil {
		r.fail(name, err)
		return
	}
	documents, findings := parse(name, data, named)
	r.documents, r.findings = append(r.documents, documents...), append(r.findings, findings...)
}

// Parse returns the objects in the contents of one file.
func Parse(name string, data []byte) ([]*Document, Findings) { return parse(name, data, true) }
