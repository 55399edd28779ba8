package cluster

// LabelHash is the hash of a label's key and value. Different labels may collide.
type LabelHash uint32

// HashLabel returns the FNV-1a hash of a label. It runs for every label of every pod, so it avoids the copies
// to []byte that hash/fnv needs.
func HashLabel(key, value string) LabelHash {
	const offsetBasis, prime = 2166136261, 16777619
	h := LabelHash(offsetBasis)
	for _, s := range [...]string{key, "=", value} {
		for i := range len(s) {
			h = (h ^ LabelHash(s[i])) * prime
		}
	}
	return h
}
