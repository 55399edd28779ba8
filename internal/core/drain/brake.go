package drain

// TooManySuspects reports whether suspects are over 20% of a fleet, rounded up. When that many nodes
// look broken at once, the fault is more likely in how they are seen, and removing them would be the outage.
func TooManySuspects(suspects, fleet int) bool {
	return suspects > (fleet+4)/5
}
