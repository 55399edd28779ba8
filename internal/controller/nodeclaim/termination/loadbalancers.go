package termination

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/core/drain"
)

const (
	// defaultDeregistrationDelay is 30 seconds for a controller to deregister the instance, plus the
	// 60 seconds that a load balancer by default allows requests in flight.
	defaultDeregistrationDelay = 90 * time.Second
	// servicesTTL is how long one list of the Services is reused. They are not cached, and seldom change.
	servicesTTL = time.Minute

	annotationTargetType = "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"
)

// nodeTraffic remembers whether load balancers may send traffic through the cluster's nodes. The zero value is ready.
type nodeTraffic struct {
	mu       sync.Mutex
	possible bool
	readAt   time.Time
}

// awaitedDeregistration returns a message until the deregistration delay is over, and then "".
// The delay counts from the start of the drain. advance labels the node out of load balancers no later than the next pass.
func (p *pass) awaitedDeregistration(ctx context.Context, d drain.Drain) string {
	var delay time.Duration
	if d.DeregistrationDelay != "" {
		delay = d.DeregistrationDelay.Or(0)
	} else if p.memory.nodeTraffic.lookUp(ctx, p.apiReader, p.now) {
		delay = defaultDeregistrationDelay
	}
	if p.timer.dueOrRequeue(d.StartedAt.Add(delay)) {
		return ""
	}
	return "load balancers are deregistering the instance"
}

// lookUp reports whether such traffic is possible. It lists the Services again if its answer is too old.
func (t *nodeTraffic) lookUp(ctx context.Context, reader client.Reader, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.readAt) > servicesTTL {
		var services corev1.ServiceList
		err := reader.List(ctx, &services)
		if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not read the Services, so nodes wait for load balancers")
		}
		t.possible = err != nil || slices.ContainsFunc(services.Items, takesTrafficThroughNodes)
		t.readAt = now
	}
	return t.possible
}

func takesTrafficThroughNodes(s corev1.Service) bool {
	hasNodePort := slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort != 0 })
	return hasNodePort && s.Annotations[annotationTargetType] != "ip"
}
