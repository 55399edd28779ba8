package scheduler

import (
	"iter"
	"math/bits"
	"slices"
)

// bitset is a set of a template's instance types, by index. The nil set is empty.
type bitset []uint64

func newBitset(size int) bitset { return make(bitset, (size+63)/64) }

// bitsetOf returns the indexes below size that pass keep.
func bitsetOf(size int, keep func(int) bool) bitset {
	b := newBitset(size)
	for i := range size {
		if keep(i) {
			b.add(i)
		}
	}
	return b
}

func (b bitset) add(i int) { b[i/64] |= 1 << (i % 64) }

func (b bitset) has(i int) bool { return i/64 < len(b) && b[i/64]&(1<<(i%64)) != 0 }

func (b bitset) empty() bool {
	return !slices.ContainsFunc(b, func(word uint64) bool { return word != 0 })
}

func (b bitset) count() int {
	n := 0
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

func (b bitset) and(o bitset) bitset {
	both := make(bitset, min(len(b), len(o)))
	for i := range both {
		both[i] = b[i] & o[i]
	}
	return both
}

func (b bitset) or(o bitset) bitset {
	either := make(bitset, max(len(b), len(o)))
	copy(either, b)
	for i, word := range o {
		either[i] |= word
	}
	return either
}

func (b bitset) without(o bitset) bitset {
	rest := slices.Clone(b)
	for i := range min(len(b), len(o)) {
		rest[i] &^= o[i]
	}
	return rest
}

// filter returns the members that pass keep.
func (b bitset) filter(keep func(int) bool) bitset {
	kept := make(bitset, len(b))
	for i := range b.all() {
		if keep(i) {
			kept.add(i)
		}
	}
	return kept
}

func (b bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
