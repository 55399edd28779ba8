package v1

// Headroom is spare room that a pool keeps ahead of demand.
type Headroom struct{}
