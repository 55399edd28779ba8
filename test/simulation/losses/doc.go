// Package losses simulates the loss of Tenon's own objects: deleted CRDs, claims and Nodes, and restored backups.
package losses
