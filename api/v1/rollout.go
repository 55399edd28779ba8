package v1

// Rollout says how a changed declaration reaches running nodes.
type Rollout struct{}

// Difference is one way in which a node differs from its pool's declaration.
type Difference struct {
	// The path of the field.
	Field string `json:"field"`
}
