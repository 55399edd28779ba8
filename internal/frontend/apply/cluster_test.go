package apply

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestOnlyTheAPIServerCanSayThatAnObjectIsGone(t *testing.T) {
	status := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404}`)
	}
	var installed atomic.Bool
	install := func(w http.ResponseWriter, _ *http.Request) {
		installed.Store(true)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"kind": "CustomResourceDefinition", "apiVersion": "apiextensions.k8s.io/v1"}`)
	}
	servedLate := func(w http.ResponseWriter, r *http.Request) {
		if installed.Load() {
			status(w, r)
		} else {
			http.NotFound(w, r)
		}
	}
	for name, tc := range map[string]struct {
		pool, crd http.HandlerFunc
		gone      bool
	}{
		"no such pool":                   {status, nil, true},
		"no such kind":                   {http.NotFound, status, true},
		"a kind that is being installed": {servedLate, install, true},
		"a proxy's own page":             {http.NotFound, http.NotFound, false},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(r.URL.Path, "customresourcedefinitions") {
					tc.crd(w, r)
				} else {
					tc.pool(w, r)
				}
			}))
			defer server.Close()
			cluster, err := New(&rest.Config{Host: server.URL})
			require.NoError(t, err)
			_, err = cluster.Get(t.Context(), v1.KindNodePool, "a")
			require.Error(t, err)
			assert.Equal(t, tc.gone, errors.Is(err, ErrNotFound), err)
		})
	}
}
