package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"

	"github.com/tenon-sh/tenon/controller"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() {
			assert.Contains(t, cmd.Example, cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(NewCommand())
}

func TestKubectlHabits(t *testing.T) {
	for want, args := range map[string][]string{
		"kubectl tenon status": {"/usr/local/bin/kubectl-tenon", "status", "--help"},
		"json\nmarkdown":       {"tenon", cobra.ShellCompRequestCmd, "plan", "-o", ""},
		`"version"`:            {"tenon", "version", "-o", "json"},
	} {
		var out, errs strings.Builder
		assert.Zero(t, Run(t.Context(), args, Streams{Out: &out, Err: &errs}), errs.String())
		assert.Contains(t, out.String(), want)
	}
}

func TestTheControllerIsReadyOnceItStandsForElection(t *testing.T) {
	var started atomic.Bool
	handler := endpoints(prometheus.NewRegistry(), &controller.Health{}, &started)
	status := func(path string) int {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		return response.Code
	}
	assert.Equal(t, http.StatusOK, status("/healthz"))
	assert.Equal(t, http.StatusOK, status("/metrics"))
	assert.Equal(t, http.StatusServiceUnavailable, status("/readyz"))
	started.Store(true)
	assert.Equal(t, http.StatusOK, status("/readyz"))
}

func TestProfilesAreServedApartFromMetrics(t *testing.T) {
	status := func(handler http.Handler) int {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/debug/pprof/heap", nil))
		return response.Code
	}
	assert.Equal(t, http.StatusOK, status(profiles()))
	assert.Equal(t, http.StatusNotFound, status(endpoints(prometheus.NewRegistry(), &controller.Health{}, new(atomic.Bool))))
}
