// Package losses simulates the loss of Tenon's own objects: deleted CRDs, claims and Nodes, and restored backups.
// It also simulates the loss of the API server's replies.
package losses
