package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/go-logr/logr/funcr"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"k8s.io/client-go/rest"

	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
	"github.com/tenon-sh/tenon/internal/frontend/connect"
)

// owner marks the objects that Terraform manages.
const owner apply.Owner = "terraform"

var errUnknownConfig = errors.New("the provider's configuration depends on values that are not known until apply")

// session is what resources share during one plan or one apply. Terraform configures the provider anew for each.
type session struct {
	config
	planning planning

	mu     sync.Mutex
	target *target
	// failure is why connecting failed, after trying for failedAfter. It spares each further resource the wait.
	failure     error
	failedAfter time.Duration
}

// target is a cluster that has answered.
type target struct {
	*apply.Cluster
	// guest is nil with an external controller.
	guest *apply.Guest
}

func newSession(c config) *session {
	return &session{config: c, planning: planning{refreshed: map[[2]string]bool{}, classEdits: map[string]preview.Change{}}}
}

func (s *session) awsConfig(ctx context.Context) (awssdk.Config, error) {
	if s.awsUnknown {
		return awssdk.Config{}, errUnknownConfig
	}
	return s.aws.Load(ctx)
}

func (s *session) awsClients(ctx context.Context) (*aws.Clients, error) {
	cfg, err := s.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, errors.New("no AWS region is set; set region in the provider, or AWS_REGION")
	}
	return aws.NewClients(cfg), nil
}

func (s *session) connect(ctx context.Context) (*target, error) {
	return s.connectWithin(ctx, s.connectTimeout)
}

func (s *session) connectWithin(ctx context.Context, patience time.Duration) (*target, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.clusterUnknown:
		return nil, errUnknownConfig
	case s.target != nil:
		return s.target, nil
	case s.failure != nil && s.failedAfter >= patience:
		return nil, s.failure
	}
	attempt, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var err error
	if s.target, err = s.dial(attempt); err != nil && ctx.Err() == nil {
		s.failure, s.failedAfter = err, patience
	}
	return s.target, err
}

func (s *session) dial(ctx context.Context) (*target, error) {
	kube, err := s.restConfig(ctx)
	if err != nil {
		return nil, err
	}
	if err := connect.Await(ctx, kube); err != nil {
		return nil, err
	}
	t := &target{}
	if t.Cluster, err = apply.New(kube); err != nil {
		return nil, err
	}
	if !s.external {
		t.guest = apply.NewGuest(t.Cluster, func(ctx context.Context) (controller.Config, error) {
			awsConfig, err := s.awsConfig(ctx)
			log := funcr.New(func(_, line string) { tflog.Info(ctx, "controller: "+line) }, funcr.Options{})
			return controller.Config{Kube: kube, AWS: awsConfig, ClusterName: s.clusterName, Log: log}, err
		})
	}
	return t, nil
}

func (s *session) restConfig(ctx context.Context) (*rest.Config, error) {
	if s.kube.Named() {
		return s.kube.Load()
	}
	if s.clusterName == "" {
		return nil, errors.New("the provider names no cluster, and does not guess one from KUBECONFIG or ~/.kube/config; " +
			"set cluster_name, config_path or host, or their variables TENON_CLUSTER_NAME, KUBE_CONFIG_PATH or KUBE_HOST")
	}
	awsConfig, err := s.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	kube, err := connect.EKS(ctx, awsConfig, s.clusterName)
	if err != nil || s.kube.ProxyURL == "" {
		return kube, err
	}
	proxy, err := url.Parse(s.kube.ProxyURL)
	if err != nil {
		return nil, fmt.Errorf("proxy_url is not a URL: %w", errors.Unwrap(err)) // The outer error repeats any password.
	}
	kube.Proxy = http.ProxyURL(proxy)
	return kube, nil
}

// operation is one resource's work on the cluster.
type operation struct {
	*target
	wait apply.Waiter
	// end must be called before the resource answers Terraform, which may then kill the process.
	end func()
}

// begin connects, and lets the embedded controller act on the named pool, if any, until the operation ends.
func (s *session) begin(ctx context.Context, pool string) (*operation, error) {
	s.planning.markApplying()
	t, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	op := &operation{target: t, end: func() {}}
	op.wait = apply.Waiter{Cluster: t.Cluster, Guest: t.guest, OnProgress: func(message string) { tflog.Info(ctx, "waiting: "+message) }}
	if t.guest != nil {
		leave := t.guest.Enter(pool)
		op.end = func() { leave(ctx) }
	}
	return op, nil
}

// attended starts the embedded controller if no resident one leads, and reports whether any controller will act.
func (op *operation) attended(ctx context.Context) (bool, error) {
	leader, err := op.Leader(ctx)
	if err != nil || leader.Resident || op.guest == nil {
		return leader.Held, err
	}
	return true, op.guest.Start(ctx)
}
