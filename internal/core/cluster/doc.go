// Package cluster holds the Snapshot that every decision is made from, and the Cache that produces snapshots.
//
// Start with snapshot.go, then node.go and pod.go: they wrap the API objects with the values that decisions read
// often. cache.go takes informer events, and nodeindex.go pairs each Node with its NodeClaim. Each of the other
// files answers one question about a snapshot, such as which workload a pod belongs to.
package cluster
