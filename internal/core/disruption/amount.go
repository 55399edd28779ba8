package disruption

import (
	"math"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	// bytesPerMilliCPU is how much memory costs as much as a thousandth of a CPU, by EC2's list prices.
	bytesPerMilliCPU = 8 << 30 / 1000
	// demandTolerance is the share by which demand may change and still count as the same. It spares the ledger a write for every pod.
	demandTolerance = 0.02
)

// cpuEquivalent folds CPU and memory into one size, in thousandths of a CPU.
func cpuEquivalent(r cluster.Resources) float64 {
	return float64(r.CPU) + float64(r.Memory)/bytesPerMilliCPU
}

// Amount is thousandths of a CPU and bytes of memory. The ledger stores it as a pair.
type Amount [2]float64

// The indexes of an Amount.
const (
	cpu = iota
	memory
)

func amountOf(r cluster.Resources) Amount { return Amount{float64(r.CPU), float64(r.Memory)} }

func (a Amount) plus(b Amount) Amount { return Amount{a[cpu] + b[cpu], a[memory] + b[memory]} }

func (a Amount) minus(b Amount) Amount { return Amount{a[cpu] - b[cpu], a[memory] - b[memory]} }

// differsFrom reports whether the CPU or the memory has changed by more than demandTolerance.
func (a Amount) differsFrom(before Amount) bool {
	change := a.minus(before)
	return math.Abs(change[cpu]) > demandTolerance*before[cpu] || math.Abs(change[memory]) > demandTolerance*before[memory]
}
