package offering

import (
	"iter"
	"math/bits"
	"slices"
)

// TypeSet is a set of one template's instance types, as a bit for each index in Template.Types.
// The nil set is empty. Sets never change once made, so operations may return one of their operands.
type TypeSet []uint64

const wordBits = 64

func newTypeSet(size int) TypeSet { return make(TypeSet, (size+wordBits-1)/wordBits) }

func (s TypeSet) add(i int) { s[i/wordBits] |= 1 << (i % wordBits) }

// single is shared, so that checking an existing node allocates nothing.
var single = TypeSet{1}

// SingleIf returns a set of one member if ok, or else the empty set. It lets an existing node, which
// has one type, answer the same questions as a Target.
func SingleIf(ok bool) TypeSet {
	if ok {
		return single
	}
	return nil
}

// Has reports whether the type is in the set.
func (s TypeSet) Has(i int) bool {
	return i/wordBits < len(s) && s[i/wordBits]&(1<<(i%wordBits)) != 0
}

// HasAll reports whether all of the types are in the set.
func (s TypeSet) HasAll(types []int) bool {
	return !slices.ContainsFunc(types, func(i int) bool { return !s.Has(i) })
}

// Empty reports whether the set has no member.
func (s TypeSet) Empty() bool { return s.within(nil) }

// Len returns the number of members.
func (s TypeSet) Len() int {
	n := 0
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

func (s TypeSet) within(o TypeSet) bool {
	for i, word := range s {
		if i < len(o) {
			word &^= o[i]
		}
		if word != 0 {
			return false
		}
	}
	return true
}

// And returns the types that are in both sets.
func (s TypeSet) And(o TypeSet) TypeSet {
	switch {
	case s.within(o):
		return s
	case o.within(s):
		return o
	}
	both := make(TypeSet, min(len(s), len(o)))
	for i := range both {
		both[i] = s[i] & o[i]
	}
	return both
}

// Or returns the types that are in either set.
func (s TypeSet) Or(o TypeSet) TypeSet {
	switch {
	case o.within(s):
		return s
	case s.within(o):
		return o
	}
	either := make(TypeSet, max(len(s), len(o)))
	copy(either, s)
	for i, word := range o {
		either[i] |= word
	}
	return either
}

// Without returns the types that are not in the other set.
func (s TypeSet) Without(o TypeSet) TypeSet {
	rest := slices.Clone(s)
	for i := range min(len(s), len(o)) {
		rest[i] &^= o[i]
	}
	return rest
}

// Filter returns the members that pass keep.
func (s TypeSet) Filter(keep func(int) bool) TypeSet {
	kept := make(TypeSet, len(s))
	for i := range s.All() {
		if keep(i) {
			kept.add(i)
		}
	}
	return kept
}

// All yields the members in rising order.
func (s TypeSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i*wordBits + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// First returns the lowest member, or -1 if the set is empty.
func (s TypeSet) First() int {
	for i := range s.All() {
		return i
	}
	return -1
}
