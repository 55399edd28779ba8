package sim

import (
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// crdPeriod is how often the API server looks whether a deleted CRD can go, and about how long Tenon takes to miss it.
const crdPeriod = 5 * time.Second

func (c *Cluster) installCRDs() {
	for _, kind := range v1.Kinds() {
		c.Store.As(Tenon).InstallCRD(kind)
	}
}

// DeleteCRD deletes the CRD of one of Tenon's kinds as the API server does: no object of the kind can be created any more,
// all are deleted, and the CRD goes after the last. A stand-in for the installer puts it back while the controller runs.
func (c *Cluster) DeleteCRD(kind string) {
	c.T.Helper()
	example, err := c.Client.Scheme().New(v1.GroupVersion().WithKind(kind))
	require.NoError(c.T, err)
	objects := func() []client.Object { return c.Store.AllLike(example.(client.Object)) }
	server := c.Store.As("apiserver")
	server.Delete(c.Store.CRD(kind), nil)
	for _, obj := range objects() {
		server.Delete(obj, nil)
	}
	var follow func()
	follow = func() {
		switch crd := c.Store.CRD(kind); {
		case crd == nil && c.controller != nil:
			c.Store.As(Tenon).InstallCRD(kind)
			return
		case crd != nil && len(objects()) == 0:
			crd = apiserver.Shallow(crd)
			crd.Finalizers = nil
			server.Update(crd)
		}
		c.After(crdPeriod, follow)
	}
	c.After(0, follow)
}
