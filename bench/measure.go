package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// measurement is one run of a solver. cpu is that of the whole process, so it includes
// garbage collection and is little affected by other load on the machine.
type measurement struct {
	fleet
	cpu, wall time.Duration
	allocated uint64
}

// measure returns the run of median CPU time. It fails unless each places that many pods.
func measure(solve solver, runs, pods int) (measurement, error) {
	all := make([]measurement, runs)
	for i := range all {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		cpu := cpuTime()
		start := time.Now()
		f, err := solve()
		if err != nil {
			return measurement{}, err
		}
		all[i] = measurement{fleet: f, cpu: cpuTime() - cpu, wall: time.Since(start)}
		runtime.ReadMemStats(&after)
		all[i].allocated = after.TotalAlloc - before.TotalAlloc
		if f.pods != pods {
			return measurement{}, fmt.Errorf("the plan places %d of %d pods", f.pods, pods)
		}
	}
	slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.cpu, b.cpu) })
	return all[runs/2], nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (m measurement) milliseconds() float64 { return m.cpu.Seconds() * 1000 }

func (m measurement) mebibytes() float64 { return float64(m.allocated) / (1 << 20) }
