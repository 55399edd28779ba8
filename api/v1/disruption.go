package v1

// Disruption says when and how the nodes of a pool may be removed.
type Disruption struct {
	Drain `json:",inline"`
}

// ClusterDisruption limits voluntary disruption across all pools.
type ClusterDisruption struct{}

// Blocker is what keeps a nominated node from being disrupted.
type Blocker struct {
	// Names the kind of obstacle, in CamelCase.
	Reason string `json:"reason"`
	// Names the obstacle and, where it is known, when it ends.
	Message string `json:"message"`
}
