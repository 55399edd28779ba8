package scheduling_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

// BenchmarkRealisedCost reports what the fleet costs once the real kube-scheduler has placed 1,000 pods
// on nodes that join over 20 seconds, with no consolidation. The target is 1.10 times the bound.
func BenchmarkRealisedCost(b *testing.B) {
	for _, kind := range []workload.Kind{workload.Deployments, workload.Constrained, workload.Unique} {
		b.Run(string(kind), func(b *testing.B) {
			for b.Loop() {
				realise(b, workload.Generate(kind, 1000, 1))
			}
		})
	}
}

func realise(b *testing.B, w workload.Workload) {
	h := harness.New(b, harness.Options{
		Controller: true, Sandbox: sandbox.Config{Kubelet: kubelet.Behavior{BootTime: 2 * time.Second, BootJitter: 20 * time.Second}},
	})
	pods := w.Pods()
	for _, p := range pods {
		p = bare(p)
		p.Namespace = h.Name
		require.NoError(b, h.Client.Create(b.Context(), p))
	}
	all := func(what string, holds func(*cluster.Pod) bool) {
		h.Eventually("all pods to be "+what, func() error {
			time.Sleep(time.Second) // Listing 1,000 pods is not cheap.
			var list corev1.PodList
			require.NoError(b, h.Client.List(b.Context(), &list, client.InNamespace(h.Name)))
			for i := range list.Items {
				if p := cluster.NewPod(&list.Items[i]); !holds(p) {
					return fmt.Errorf("pod %s is not: %v", p.Name, p.Status.Conditions)
				}
			}
			return nil
		})
	}
	all("unschedulable", (*cluster.Pod).Unschedulable)
	pool := h.Pool()
	pool.Spec.Template.Spec.Requirements, pool.Spec.Disruption.ConsolidateAfter = workload.Requirements(), v1.Never
	h.Create(h.Class(), pool)
	all("running", (*cluster.Pod).Ready)

	var price float64
	var claims []v1.NodeClaim
	h.Until("every claim to be launched", func() bool {
		price, claims = 0, h.Claims(pool.Name)
		for _, claim := range claims {
			if claim.Status.Instance == nil {
				return false
			}
			price += claim.Status.Instance.Price()
		}
		return true
	})
	b.ReportMetric(price/w.Bound(workload.Types(nil), workload.Requirements(), cluster.Resources{}), "cost/bound")
	b.ReportMetric(price, "$/h")
	b.ReportMetric(float64(len(claims)), "nodes")
}
