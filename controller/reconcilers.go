package controller

import (
	"context"

	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-sh/tenon/controller/arbiter"
	"github.com/tenon-sh/tenon/controller/executor"
	"github.com/tenon-sh/tenon/controller/inplace"
	"github.com/tenon-sh/tenon/controller/interruption"
	"github.com/tenon-sh/tenon/controller/launch"
	"github.com/tenon-sh/tenon/controller/lifecycle"
	"github.com/tenon-sh/tenon/controller/nodeclass"
	"github.com/tenon-sh/tenon/controller/nodepool"
	"github.com/tenon-sh/tenon/controller/orphan"
	"github.com/tenon-sh/tenon/controller/provision"
	"github.com/tenon-sh/tenon/controller/repair"
	"github.com/tenon-sh/tenon/controller/settings"
	"github.com/tenon-sh/tenon/controller/term"
)

// SetUp adds every reconciler to a manager. They act once the term's state follows the cluster.
func SetUp(mgr ctrl.Manager, t *term.Term) error {
	for _, setup := range []func(ctrl.Manager, *term.Term) error{
		settings.Setup,
		provision.Setup,
		launch.Setup,
		lifecycle.Setup,
		executor.Setup,
		interruption.Setup,
		orphan.Setup,
		repair.Setup,
		nodeclass.Setup,
		inplace.Setup,
		nodepool.Setup,
		arbiter.Setup,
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
