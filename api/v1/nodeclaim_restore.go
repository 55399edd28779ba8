package v1

import "time"

// clockSkew is the assumed maximum difference between the clocks of the API server, the controller and EC2.
const clockSkew = 5 * time.Second

// YoungerThanInstance reports whether the claim was created after its instance was launched. That means that
// it adopted the instance, or was restored from a backup.
func (c *NodeClaim) YoungerThanInstance() bool {
	return c.Status.Instance != nil && c.CreationTimestamp.Sub(c.Status.Instance.LaunchedAt.Time) > clockSkew
}

// DepartureRestored reports whether the claim's departure came from a backup, and so may have been called off since.
func (c *NodeClaim) DepartureRestored() bool {
	d := c.Status.Departure
	return d != nil && c.YoungerThanInstance() && c.CreationTimestamp.Sub(d.StartedAt.Time) > clockSkew
}
