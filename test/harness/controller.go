package harness

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

// ControllerPod is the name of the pod that the controller takes for its own, should a test create one.
const ControllerPod = "own-controller"

// Controller is controller.Run, running in this process.
type Controller struct {
	// Metrics holds what the controller exports.
	Metrics *prometheus.Registry

	cancel  context.CancelFunc
	done    chan struct{}
	err     error
	leading atomic.Bool
	killed  atomic.Bool
}

// StartController starts a resident controller, which stops with the test at
// the latest. It does not wait for it to lead.
func (h *Test) StartController(edits ...func(*controller.Config)) *Controller {
	h.T.Helper()
	c, err := h.startController(edits...)
	require.NoError(h.T, err)
	h.T.Cleanup(func() {
		if c.cancel != nil {
			assert.NoError(h.T, c.Stop())
		}
	})
	return c
}

// RestartController stops the suite's controller, calls meanwhile unless it is
// nil, and starts another. Call Kill first for a crash. Do not use it in a parallel test.
func (h *Test) RestartController(meanwhile func()) {
	h.T.Helper()
	require.NoError(h.T, h.Controller.Stop())
	defer func() {
		next, err := h.startController()
		require.NoError(h.T, err)
		h.Controller = next
	}()
	if meanwhile != nil {
		meanwhile()
	}
}

func (c *Cluster) startController(edits ...func(*controller.Config)) (*Controller, error) {
	token, err := c.controllerToken()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(c.controllerLogPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	running := &Controller{Metrics: prometheus.NewRegistry(), cancel: cancel, done: make(chan struct{})}
	config := controller.Config{
		Kube: c.RESTConfig(), AWS: c.AWSConfig(), ClusterName: awssim.ClusterName, PodName: ControllerPod,
		Log:     logr.FromSlogHandler(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.Level(-1)})),
		Metrics: running.Metrics,
		OnLeading: func(leading bool) {
			running.leading.Store(leading)
			if leading {
				c.leading.Store(running)
			}
		},
	}
	config.Kube.BearerToken = token
	for _, edit := range edits {
		edit(&config)
	}
	config.Kube.Wrap(c.noteRefusals)
	config.Kube.Wrap(running.unlessKilled)
	if config.AWS.HTTPClient == nil {
		config.AWS.HTTPClient = &http.Client{Transport: running.unlessKilled(awshttp.NewBuildableClient().GetTransport())}
	}
	go func() {
		defer close(running.done)
		defer log.Close()
		if err := controller.Run(ctx, config); err != nil && !errors.Is(err, context.Canceled) {
			running.err = fmt.Errorf("the controller ended: %w", err)
			config.Log.Error(err, "the controller ended")
		}
	}()
	return running, nil
}

// Leading reports whether the controller holds the Lease and acts.
func (c *Controller) Leading() bool { return c.leading.Load() }

// Done is closed when Run has returned.
func (c *Controller) Done() <-chan struct{} { return c.done }

// Stop ends the controller, waits until it has released the Lease, and returns Run's error.
func (c *Controller) Stop() error {
	if c.cancel != nil {
		c.cancel()
		c.cancel = nil
	}
	<-c.done
	return c.err
}

// Kill ends the controller as a crash would: none of its later requests arrives,
// so its successor has to wait for the Lease to expire.
func (c *Controller) Kill() {
	c.killed.Store(true)
	_ = c.Stop() // Its errors come from being cut off.
	c.err = nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (c *Controller) unlessKilled(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if c.killed.Load() {
			return nil, context.Canceled
		}
		return next.RoundTrip(r)
	})
}

// ControllerLog returns what every controller in this process has logged about this cluster.
func (c *Cluster) ControllerLog() string {
	data, _ := os.ReadFile(c.controllerLogPath()) // There is none before the first controller.
	return string(data)
}

func (c *Cluster) controllerLogPath() string { return filepath.Join(c.Dir, "controller.log") }

// Metric is MetricOf the suite's controller.
func (h *Test) Metric(metric string, values ...string) float64 {
	return h.MetricOf(h.Controller, metric, values...)
}

// MetricOf returns the sum of a metric's series whose labels include all these values.
func (h *Test) MetricOf(c *Controller, metric string, values ...string) (sum float64) {
	families, err := c.Metrics.Gather()
	require.NoError(h.T, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			missing := slices.Clone(values)
			for _, label := range series.GetLabel() {
				missing = slices.DeleteFunc(missing, func(v string) bool { return v == label.GetValue() })
			}
			if family.GetName() == metric && len(missing) == 0 {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return sum
}
