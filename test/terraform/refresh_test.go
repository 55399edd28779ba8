package terraform_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/controlplane"
	"github.com/tenon-sh/tenon/test/harness"
)

// A pool that is being deleted can go at any moment, also between two reads of one refresh.
func TestAPoolThatGoesDuringARefreshLeavesTheState(t *testing.T) {
	h := suite.Test(t)
	w := newWorkspace(h, "tofu", `provider "tenon" { controller = "external" }`+declare(h, "", ""))
	w.must("apply")
	deletePool := sync.OnceFunc(func() {
		assert.NoError(t, h.Client.Delete(t.Context(), &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: h.Name}}))
	})
	w.env = []string{"KUBE_CONFIG_PATH=" + proxiedKubeconfig(h, func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/nodepools/"+h.Name) {
			deletePool()
		}
	})}

	w.must("apply", "-refresh-only")

	assert.Equal(t, "tenon_ec2_node_class.test", w.must("state", "list"))
	w.must("destroy")
}

// proxiedKubeconfig returns the path of a kubeconfig whose server calls answered before it passes each answer on.
func proxiedKubeconfig(h *harness.Test, answered func(*http.Request)) string {
	h.T.Helper()
	target, err := url.Parse(h.RESTConfig().Host)
	require.NoError(h.T, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(h.RESTConfig())
	require.NoError(h.T, err)
	proxy.ModifyResponse = func(response *http.Response) error {
		answered(response.Request)
		return nil
	}
	server := httptest.NewServer(proxy)
	h.T.Cleanup(server.Close)
	path := filepath.Join(h.T.TempDir(), "kubeconfig")
	require.NoError(h.T, controlplane.WriteKubeconfig(path, &rest.Config{Host: server.URL}))
	return path
}
