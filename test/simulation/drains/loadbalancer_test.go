package drains

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestAnInstanceOutlastsTheTrafficThatLoadBalancersSendThroughIt(t *testing.T) {
	for name, tc := range map[string]struct {
		nodePort   int32
		targetType string
		delay      v1.Duration
		waits      bool
	}{
		"a Service has a node port":          {nodePort: 30080, waits: true},
		"no Service has one":                 {},
		"the load balancer targets the pods": {nodePort: 30080, targetType: "ip"},
		"the pool sets no delay":             {nodePort: 30080, delay: "0s"},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				pool := sim.Pool("main")
				pool.Spec.Disruption.DeregistrationDelay = tc.delay
				c.Create(sim.Class("main"), pool, sim.Deployment("web", 1, "1"), &corev1.Service{
					ObjectMeta: metav1.ObjectMeta{Namespace: sim.Namespace, Name: "ingress", Annotations: map[string]string{
						"service.beta.kubernetes.io/aws-load-balancer-nlb-target-type": tc.targetType,
					}},
					Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80, NodePort: tc.nodePort}}},
				})
				c.Settle()
				c.Scale("web", 0)
				c.Await(time.Hour, "the node to leave the load balancers", func() bool {
					return metav1.HasLabel(c.Nodes("")[0].ObjectMeta, corev1.LabelNodeExcludeBalancers)
				})
				c.Advance(80 * time.Second)
				assert.Equal(c.T, tc.waits, len(c.Instances("")) == 1)
				c.Advance(time.Minute)
				assert.Empty(c.T, c.Instances(""))
			})
		})
	}
}
