package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// podList is a set of pods that is read sorted by key. Changes are gathered and merged in together,
// since making room for each on its own would cost a burst the square of its size.
type podList struct {
	// sorted is shared with snapshots, and so never written.
	sorted []*Pod
	edits  []podEdit
	size   int
}

type podEdit struct {
	key string
	// pod is nil for a removal.
	pod   *Pod
	order int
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
	// Nobody reads the list of a node that is gone.
	if len(l.edits) > 4*l.size {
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
	slices.SortFunc(l.edits, func(a, b podEdit) int { return cmp.Or(strings.Compare(a.key, b.key), b.order-a.order) })
	latest := slices.CompactFunc(l.edits, func(a, b podEdit) bool { return a.key == b.key })
	merged, rest := make([]*Pod, 0, l.size), l.sorted
	for _, edit := range latest {
		at, found := findPod(rest, edit.key)
		merged, rest = append(merged, rest[:at]...), rest[at:]
		if found {
			rest = rest[1:]
		}
		if edit.pod != nil {
			merged = append(merged, edit.pod)
		}
	}
	l.sorted, l.edits = append(merged, rest...), nil
}

// findPod returns where the key is or belongs among pods that are sorted by key.
func findPod(pods []*Pod, key string) (at int, found bool) {
	return slices.BinarySearchFunc(pods, key, func(p *Pod, key string) int { return strings.Compare(p.key, key) })
}
