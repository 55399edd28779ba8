package source

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source/terraform"
)

// This file looks for pools where the walk of a folder does not go: behind links and in archives.

var archiveName = regexp.MustCompile(`(?i)\.(tgz|tar\.gz)$`)

// realPath follows links, as far as the path exists.
func realPath(path string) string {
	path = absolute(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// walks reports whether a folder is one of those that were asked for, or lies unhidden below one.
func (r *reader) walks(folder string) bool {
	folder = realPath(folder)
	return slices.ContainsFunc(r.folders, func(root string) bool {
		below, err := filepath.Rel(root, folder)
		return err == nil && (below == "." || !strings.Contains("/"+filepath.ToSlash(below), "/."))
	})
}

// objectInFile finds an object in a file that could be read or rendered. The definitions of the kinds are none.
func objectInFile(name string, text []byte) *mention {
	readable := isManifestName(name) || templateName.MatchString(name) || terraform.IsFile(name)
	if !readable || strings.Contains(string(head(text)), "CustomResourceDefinition") {
		return nil
	}
	return objectInText(string(text), 1)
}

// searchLink warns of a link to a folder that holds a pool. It is not followed, since it may lead anywhere.
func (r *reader) searchLink(link string) (holdsPool bool) {
	if r.walks(link) {
		return false
	}
	visited := 0
	// A part that cannot be read holds no pool, as in searchFile.
	_ = filepath.WalkDir(link+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if visited++; visited > maxFiles {
			return filepath.SkipAll
		}
		if err != nil || (visited > 1 && entry.IsDir() && strings.HasPrefix(entry.Name(), ".")) {
			return filepath.SkipDir
		}
		text, _ := readSmallFile(path)
		m := objectInFile(path, text)
		if m == nil || r.named[absolute(path)] {
			return nil
		}
		holdsPool = true
		r.unread = append(r.unread, Finding{Severity: Warning, File: path, Line: m.line, Message: "this holds " + m.what +
			", and is not read, because " + link + " is a link to a folder; name that with -f"})
		return filepath.SkipAll
	})
	return holdsPool
}

// searchArchive warns of an archive that holds a pool, such as a packaged chart. One that is damaged holds none.
func (r *reader) searchArchive(path string) (holdsPool bool) {
	opened, err := os.Open(path)
	if err != nil {
		return false
	}
	defer opened.Close()
	unzipped, err := gzip.NewReader(opened)
	if err != nil {
		return false
	}
	archive := tar.NewReader(io.LimitReader(unzipped, maxBytes))
	for {
		header, err := archive.Next()
		if err != nil {
			return false
		}
		text, _ := io.ReadAll(io.LimitReader(archive, maxSmallFile)) // The next header fails too.
		if m := objectInFile(header.Name, text); m != nil {
			r.unread = append(r.unread, Finding{Severity: Warning, File: path, Message: "this holds " + m.what +
				", and is not read, because it is an archive; unpack it or, for a chart, run `helm template` and pipe it to this command with `-f -`"})
			return true
		}
	}
}
