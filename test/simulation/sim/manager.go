package sim

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// manager collects the reconcilers that Tenon sets up, so that the simulation can run them.
// It has only the methods that setting up uses.
type manager struct {
	ctrlmanager.Manager
	process *process
}

func (m manager) Add(runnable ctrlmanager.Runnable) error {
	p := m.process
	switch r := runnable.(type) {
	case *loop.Loop:
		if r.Spec.Name == statusLoop && !p.cluster.config.PublishStatus {
			return nil
		}
		p.loops = append(p.loops, &scheduledLoop{Loop: r, dueAt: time.Now()})
	case reconcile.Reconciler:
		// controller-runtime does not tell what a controller watches, so that is listed here by its name.
		name := reflect.ValueOf(r).Elem().FieldByName("Name").String()
		affected, known := map[string]func(apiserver.Change) []string{"nodeclass": p.affectedClasses, "settings": affectedSettings}[name]
		if !known {
			return fmt.Errorf("the simulation does not know what the controller %q watches", name)
		}
		p.reconcilers = append(p.reconcilers, &reconciler{Reconciler: r, affected: affected})
	default:
		p.background.Go(func() {
			if err := runnable.Start(p.ctx); err != nil {
				p.cluster.T.Errorf("%T failed: %v", runnable, err)
			}
		})
	}
	return nil
}

func (manager) GetScheme() *runtime.Scheme { return apiserver.Client{}.Scheme() }
func (manager) GetCache() cache.Cache      { return nil }
func (manager) GetLogger() logr.Logger     { return logr.Discard() }

func (manager) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true), RecoverPanic: new(false)}
}

func (m manager) GetFieldIndexer() client.FieldIndexer { return m }

// IndexField has nothing to do, since the API server in memory can select by any field.
func (manager) IndexField(context.Context, client.Object, string, client.IndexerFunc) error {
	return nil
}

func affectedSettings(change apiserver.Change) []string {
	if settings, ok := change.New.(*v1.ClusterSettings); ok {
		return []string{settings.Name}
	}
	return nil
}

func (p *process) affectedClasses(change apiserver.Change) []string {
	var names []string
	switch obj := change.Object().(type) {
	case *v1.EC2NodeClass:
		names = append(names, obj.Name)
	case *v1.NodePool:
		names = append(names, obj.Spec.Template.Spec.NodeClassRef.Name)
		if old, ok := change.Old.(*v1.NodePool); ok {
			names = append(names, old.Spec.Template.Spec.NodeClassRef.Name)
		}
	case *v1.ClusterSettings:
		for _, class := range apiserver.List[*v1.EC2NodeClass](p.cluster.Store) {
			names = append(names, class.Name)
		}
	}
	return names
}
