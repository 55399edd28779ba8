// Package setup builds every reconciler from its dependencies and adds it to a manager.
// Read it for the list of reconcilers, and for what each one can reach.
package setup

import (
	"errors"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/discovery"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/aws/market"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/disruption"
	"github.com/tenon-sh/tenon/internal/controller/interruption"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/garbagecollection"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/inplace"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/launch"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/lifecycle"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/termination"
	"github.com/tenon-sh/tenon/internal/controller/nodeclass"
	"github.com/tenon-sh/tenon/internal/controller/nodepool"
	"github.com/tenon-sh/tenon/internal/controller/provisioning"
	"github.com/tenon-sh/tenon/internal/controller/repair"
	"github.com/tenon-sh/tenon/internal/controller/settings"
	"github.com/tenon-sh/tenon/internal/controller/status"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// Config is what a host provides for one term of leadership.
type Config struct {
	// Client reads from a cache of trimmed objects, and APIReader from the API server.
	Client    client.Client
	APIReader client.Reader
	Events    events.EventRecorder
	Metrics   prometheus.Registerer
	Log       logr.Logger
	AWS       *aws.Clients
	Identity  aws.Identity
	// SlowCalls, if set, describes the calls to AWS that have had no answer for a while.
	SlowCalls func() []string
	// PodName names the controller's own pod. It is empty where the host name stands for it.
	PodName string
	// OnlyPools is set by a temporary controller, and accepts the pools whose nodes it may disrupt.
	OnlyPools func(pool string) bool
	// RemovalOnly is for a temporary controller that launches nothing, and drains only the nodes of OnlyPools.
	RemovalOnly bool
}

// Reconcilers adds every reconciler to the manager. They act once the caller has made the state follow the cluster.
func Reconcilers(mgr manager.Manager, cfg Config) (*state.State, *loop.Monitor, error) {
	realClock := clock.RealClock{}
	offerings := market.New(cfg.AWS, realClock)
	cluster := state.New(offerings, realClock)
	cfg.Client = cluster.TrackFailedWrites(cfg.Client)
	patcher := kube.Patcher{Client: cfg.Client, APIReader: cfg.APIReader, Observe: cluster.Observe}
	ec2Instances := instances.New(cfg.AWS, cfg.Identity)
	launchTemplates := templates.New(cfg.AWS, cfg.Identity)
	claimManager := &claims.Manager{
		Client: cfg.Client, APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Events: cfg.Events, Clock: realClock, Log: cfg.Log,
	}
	mayDisrupt := func(pool string) bool { return cfg.OnlyPools == nil || cfg.OnlyPools(pool) }
	var onlyRemove func(pool string) bool
	if cfg.RemovalOnly {
		onlyRemove = mayDisrupt
	}

	type reconciler interface {
		SetupWithManager(loop.Manager) error
	}
	reconcilers := []reconciler{
		&settings.Reconciler{Client: cfg.Client, APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Events: cfg.Events},
	}
	if !cfg.RemovalOnly {
		reconcilers = append(reconcilers,
			&provisioning.Reconciler{APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Claims: claimManager, Events: cfg.Events, Clock: realClock},
		)
	}
	reconcilers = append(reconcilers,
		&launch.Reconciler{
			Client: cfg.Client, APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Claims: claimManager, Events: cfg.Events, Clock: realClock,
			Identity: cfg.Identity, Fleet: fleet.Launcher{EC2: cfg.AWS.EC2}, Subnets: fleet.NewSubnets(cfg.AWS.EC2),
			Instances: ec2Instances, Templates: launchTemplates, OnlyRemove: onlyRemove,
		},
		&lifecycle.Reconciler{
			Client: cfg.Client, Patcher: patcher, State: cluster, Claims: claimManager, Events: cfg.Events, Clock: realClock, Instances: ec2Instances,
		},
		&termination.Reconciler{
			Client: cfg.Client, APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Claims: claimManager, Events: cfg.Events, Clock: realClock,
			Instances: ec2Instances, MayDisrupt: mayDisrupt, PodName: cfg.PodName, OnlyRemove: onlyRemove,
		},
	)
	// A temporary controller would take notices from the resident one to come, and is gone before a repair ends.
	if cfg.OnlyPools == nil {
		reconcilers = append(reconcilers,
			&interruption.Reconciler{
				Patcher: patcher, State: cluster, Claims: claimManager, Events: cfg.Events, Clock: realClock,
				SQS: cfg.AWS.SQS, Region: cfg.AWS.Region, Instances: ec2Instances, Market: offerings,
			},
			&repair.Reconciler{State: cluster, Claims: claimManager, Clock: realClock},
		)
	}
	reconcilers = append(reconcilers,
		&garbagecollection.Reconciler{
			APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Claims: claimManager, Events: cfg.Events, Clock: realClock,
			Instances: ec2Instances, MayDisrupt: mayDisrupt,
		},
		&nodeclass.Reconciler{
			Client: cfg.Client, APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Events: cfg.Events, Clock: realClock,
			Identity: cfg.Identity, Resolver: discovery.New(cfg.AWS, cfg.Identity, realClock), Profiles: profiles.New(cfg.AWS, cfg.Identity),
			Instances: ec2Instances, Templates: launchTemplates, Market: offerings,
		},
		&inplace.Reconciler{
			Client: cfg.Client, Patcher: patcher, State: cluster, Events: cfg.Events, Clock: realClock, Instances: ec2Instances, MayDisrupt: mayDisrupt,
		},
		&nodepool.Reconciler{
			Client: cfg.Client, APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Claims: claimManager, Events: cfg.Events, Clock: realClock,
			ClusterName: cfg.Identity.Name, Instances: ec2Instances, Templates: launchTemplates, MayDisrupt: mayDisrupt,
		},
	)
	if !cfg.RemovalOnly {
		reconcilers = append(reconcilers,
			&disruption.Reconciler{
				Client: cfg.Client, APIReader: cfg.APIReader, Patcher: patcher, State: cluster, Claims: claimManager, Events: cfg.Events, Clock: realClock,
				OnlyPools: cfg.OnlyPools,
			},
		)
	}
	reconcilers = append(reconcilers,
		&status.Reconciler{Client: cfg.Client, APIReader: cfg.APIReader, State: cluster, Clock: realClock, SlowCalls: cfg.SlowCalls},
	)

	loops := loop.Manager{
		Manager: mgr, Cluster: cluster, Clock: realClock, Log: cfg.Log,
		Monitor: loop.NewMonitor(cfg.Metrics, realClock), Metrics: loop.Metrics{Registerer: cfg.Metrics},
	}
	var errs []error
	for _, r := range reconcilers {
		errs = append(errs, r.SetupWithManager(loops))
	}
	return cluster, loops.Monitor, errors.Join(errs...)
}
