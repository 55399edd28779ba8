package health

import "math"

// significance is the p-value below which a difference in rates is not put down to luck. It is strict
// because gates test again at every change, and so get many chances of a false alarm.
const significance = 0.001

// Rate is how many of some pods have failed.
type Rate struct{ Failed, Of int }

// Plus returns the rate of both sets of pods together.
func (r Rate) Plus(other Rate) Rate { return Rate{r.Failed + other.Failed, r.Of + other.Of} }

// Exceeds reports whether the rate is higher than the other, by any margin.
func (r Rate) Exceeds(other Rate) bool { return r.Failed*other.Of > other.Failed*r.Of }

// FarExceeds reports whether the rate is higher than the other by more than luck explains. It is
// Fisher's exact test: how likely it is that so many of the failures fall on this side by themselves.
func (r Rate) FarExceeds(other Rate) bool {
	if !r.Exceeds(other) {
		return false
	}
	both := r.Plus(other)
	var pValue float64
	for here := r.Failed; here <= min(both.Failed, r.Of) && pValue < significance; here++ {
		pValue += math.Exp(logChoose(both.Failed, here) + logChoose(both.Of-both.Failed, r.Of-here) - logChoose(both.Of, r.Of))
	}
	return pValue < significance
}

// FailsAlways reports whether every pod has failed, in a run too long for the other rate to explain.
// The other rate is given one more failure and one more success (Laplace smoothing), so that few pods prove little.
func (r Rate) FailsAlways(other Rate) bool {
	usual := float64(other.Failed+1) / float64(other.Of+2)
	return r.Failed == r.Of && other.Failed < other.Of && math.Pow(usual, float64(r.Failed)) < significance
}

func logChoose(n, k int) float64 { return logFactorial(n) - logFactorial(k) - logFactorial(n-k) }

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}
