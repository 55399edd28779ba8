package drain

// maxSuspectPercent is the share of a fleet, rounded up, that may look broken at once and still be removed.
// Beyond it the fault is more likely in how the nodes are seen, and removing them would be the outage.
const maxSuspectPercent = 20

// TooManySuspects reports whether so many nodes look broken that none of them should be removed.
func TooManySuspects(suspects, fleet int) bool {
	return suspects > (fleet*maxSuspectPercent+99)/100
}
