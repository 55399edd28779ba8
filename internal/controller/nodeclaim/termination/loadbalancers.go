package termination

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/drain"
)

const (
	// defaultDeregistrationDelay leaves a controller half a minute to deregister the instance, and requests the
	// 60 seconds that a load balancer gives them by default.
	defaultDeregistrationDelay = 90 * time.Second
	// servicesLife is how long one look at the Services serves.
	servicesLife = time.Minute

	annotationTargetType = "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"
)

// nodeTraffic remembers whether load balancers may send traffic through the cluster's nodes. The zero value is ready.
type nodeTraffic struct {
	mu       sync.Mutex
	possible bool
	readAt   time.Time
}

// deregistrationDelay returns the least time between the start of a drain and the end of its instance.
func (p *pass) deregistrationDelay(ctx context.Context, d drain.Drain) time.Duration {
	if d.DeregistrationDelay != "" {
		return d.DeregistrationDelay.Or(0)
	}
	t := &p.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	if p.now.Sub(t.readAt) > servicesLife {
		var services corev1.ServiceList
		err := p.APIReader.List(ctx, &services)
		if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not read the Services, so nodes wait for load balancers")
		}
		t.possible = err != nil || slices.ContainsFunc(services.Items, takesTrafficThroughNodes)
		t.readAt = p.now
	}
	if t.possible {
		return defaultDeregistrationDelay
	}
	return 0
}

func takesTrafficThroughNodes(s corev1.Service) bool {
	hasNodePort := slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort != 0 })
	return hasNodePort && s.Annotations[annotationTargetType] != "ip"
}
