package filter

import (
	"encoding/binary"

	corev1 "k8s.io/api/core/v1"
)

// Key encodes constraints as bytes, so that equal ones can be found in a map. Each method appends to the key and returns it.
type Key []byte

// Strings appends a list of strings.
func (k Key) Strings(values ...string) Key {
	const endOfValue, endOfList = 0, 1
	for _, value := range values {
		k = append(append(k, value...), endOfValue)
	}
	return append(k, endOfList)
}

// Numbers appends some numbers.
func (k Key) Numbers(values ...int64) Key {
	for _, value := range values {
		k = binary.AppendVarint(k, value)
	}
	return k
}

// Tolerations appends all that decides which taints are tolerated.
func (k Key) Tolerations(tolerations []corev1.Toleration) Key {
	k = append(k, 'T')
	for _, t := range tolerations {
		k = k.Strings(t.Key, string(t.Operator), t.Value, string(t.Effect))
	}
	return k
}

// Selectors appends the source and the terms of each selector.
func (k Key) Selectors(selectors []Selector) Key {
	for _, s := range selectors {
		k = append(k, '&').Strings(s.Source)
		for _, term := range s.Terms {
			k = append(k, '|')
			for _, r := range term {
				k = k.Strings(r.Key, string(r.Operator)).Strings(r.Values...)
			}
		}
	}
	return append(k, ';')
}
