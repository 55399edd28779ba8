package controller

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenon-sh/tenon/internal/controller/loop"
)

func TestAFailingReconcilerIsUnhealthyAndOnlyAHungOneFailsTheLivenessProbe(t *testing.T) {
	const livenessProbe = "/?exclude=failing"
	var health Health
	get := func(path string) *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		var handler http.Handler = &health
		if path == "/failing" {
			handler = &healthz.Handler{Checks: health.Checks()}
		}
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		return response
	}
	assert.Equal(t, http.StatusOK, get("/").Code, "a standby")

	clock := clocktesting.NewFakeClock(time.Now())
	monitor := loop.NewMonitor(prometheus.NewRegistry(), clock)
	health.monitor.Store(monitor)
	run := func(name string, pass func() error) error {
		_, err := monitor.Instrument(name, reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, pass()
		})).Reconcile(t.Context(), reconcile.Request{})
		return err
	}

	assert.Error(t, run("launch", func() error { return errors.New("a secret") }))
	clock.Step(loop.StuckAfter)
	assert.Equal(t, http.StatusInternalServerError, get("/").Code)
	assert.Contains(t, get("/").Body.String(), "controller launch has failed every pass")
	assert.NotContains(t, get("/").Body.String(), "a secret")
	assert.Contains(t, get("/failing").Body.String(), "controller launch")
	assert.NotContains(t, get("/failing").Body.String(), "a secret")
	assert.Equal(t, http.StatusOK, get(livenessProbe).Code)

	assert.NoError(t, run("drain", func() error {
		clock.Step(loop.StuckAfter)
		assert.Equal(t, http.StatusInternalServerError, get(livenessProbe).Code)
		return nil
	}))
}
