package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// podList is a set of pods that is read sorted by key. Edits are buffered and merged on the next read, because
// inserting each pod into a sorted slice would make a burst of pods cost quadratic time.
type podList struct {
	// sorted is shared with snapshots, and so never written.
	sorted []*Pod
	edits  []podEdit
	size   int
}

// maxEditsPerPod bounds the buffer of a list that nobody reads, such as that of a node that is gone.
const maxEditsPerPod = 4

type podEdit struct {
	key string
	// pod is nil for a removal.
	pod      *Pod
	sequence int
}

// add takes a pod whose key is not in the list.
func (l *podList) add(p *Pod) {
	l.size++
	l.edits = append(l.edits, podEdit{p.key, p, len(l.edits)})
}

// remove takes a key that is in the list.
func (l *podList) remove(key string) {
	l.size--
	l.edits = append(l.edits, podEdit{key, nil, len(l.edits)})
	if len(l.edits) > maxEditsPerPod*l.size {
		l.merge()
	}
}

// read returns the same array for as long as the list is unchanged.
func (l *podList) read() []*Pod {
	if len(l.edits) > 0 {
		l.merge()
	}
	return l.sorted
}

func (l *podList) merge() {
	// The latest edit of each key sorts first, and is the one that CompactFunc keeps.
	slices.SortFunc(l.edits, func(a, b podEdit) int { return cmp.Or(strings.Compare(a.key, b.key), b.sequence-a.sequence) })
	latest := slices.CompactFunc(l.edits, func(a, b podEdit) bool { return a.key == b.key })
	merged := make([]*Pod, 0, l.size)
	rest := l.sorted
	for _, edit := range latest {
		at, found := findPod(rest, edit.key)
		merged = append(merged, rest[:at]...)
		rest = rest[at:]
		if found {
			rest = rest[1:]
		}
		if edit.pod != nil {
			merged = append(merged, edit.pod)
		}
	}
	l.sorted = append(merged, rest...)
	l.edits = nil
}

// findPod returns where the key is or belongs among pods that are sorted by key.
func findPod(pods []*Pod, key string) (at int, found bool) {
	return slices.BinarySearchFunc(pods, key, func(p *Pod, key string) int { return strings.Compare(p.key, key) })
}
