package rollout

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// BenchmarkNext1000Nodes30000Pods times a step that has the 100 new nodes of a first wave to judge.
func BenchmarkNext1000Nodes30000Pods(b *testing.B) {
	f := newFixture(1000, v1.Rollout{FirstWave: 100, StartDelay: "0s"})
	fill := func(m clustertest.Machine) {
		for i := range 29 {
			pod := clustertest.Pod(fmt.Sprint("app", i), "10m")
			pod.Name += m.Node.Name
			f.Add(clustertest.Bind(pod, m.Node.Name))
		}
	}
	for _, m := range f.machines {
		fill(m)
	}
	f.useImage("ami-2")
	f.next()
	require.Len(b, f.released(), 100)
	for _, old := range f.released() {
		fill(f.successor(old, f.webPod()))
		f.remove(old)
	}
	in := f.input()
	for b.Loop() {
		Next(in)
	}
}
