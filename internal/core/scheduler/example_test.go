package scheduler_test

import (
	"fmt"

	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// This is the example that the package's comment walks through.
func ExampleProvision() {
	c := ct.New(ct.Type("S", 2, 8, 0.10), ct.Type("M", 4, 16, 0.18), ct.Type("L", 8, 32, 0.40))
	c.Node("existing", c.Pool("default"), "S", ct.ZoneA, ct.Pod("db", "1"))
	c.Pending(ct.Pods("web", 7, "1")...)
	c.Pending(ct.Pod("report", "16"))

	plan := scheduler.Provision(c.Snapshot(), ct.Now())

	for _, p := range plan.Placed {
		fmt.Println(p.Pod.Name, "goes on", p.Node.Name())
	}
	for _, n := range plan.Nodes {
		fmt.Printf("launch %s in %s for %d pods; EC2 may choose from %v\n", n.Type.Shape.Name, n.Zone, len(n.Pods), n.Spec.InstanceTypes)
	}
	for _, p := range plan.Pending {
		fmt.Println(p.Pod.Name, p.Reason)
	}
	// Output:
	// web-0 goes on existing
	// launch M in us-east-1b for 4 pods; EC2 may choose from [M L]
	// launch S in us-east-1c for 2 pods; EC2 may choose from [S M L]
	// report needs 16 CPUs; the largest type in pool default has 8; request less or allow larger types
}
