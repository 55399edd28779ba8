package v1

// AWSSettings describes the cluster's network and what its account pays.
type AWSSettings struct{}
