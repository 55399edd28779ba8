package controller

import (
	"context"

	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-sh/tenon/internal/controller/disruption"
	"github.com/tenon-sh/tenon/internal/controller/interruption"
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
	"github.com/tenon-sh/tenon/internal/controller/term"
)

// SetUp adds every reconciler to a manager. They act once the term's state follows the cluster.
func SetUp(mgr ctrl.Manager, t *term.Term) error {
	for _, setup := range []func(ctrl.Manager, *term.Term) error{
		settings.Setup,
		provisioning.Setup,
		launch.Setup,
		lifecycle.Setup,
		termination.Setup,
		interruption.Setup,
		garbagecollection.Setup,
		repair.Setup,
		nodeclass.Setup,
		inplace.Setup,
		nodepool.Setup,
		disruption.Setup,
	} {
		if err := setup(mgr, t); err != nil {
			return err
		}
	}
	return nil
}

func followCluster(mgr ctrl.Manager, t *term.Term) error {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		return t.State.Follow(ctx, mgr.GetCache(), server)
	}))
}
