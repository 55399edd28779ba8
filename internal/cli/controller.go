package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/version"
)

func newControllerCommand(c *connection) *cobra.Command {
	var (
		listen      string
		pprofListen string
		level       slog.Level
	)
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the controller until it is interrupted",
		Long: "Run the controller until it is interrupted. It installs the CRDs, and acts whenever it holds the cluster's Lease.\n" +
			"What changes its decisions is set in the cluster's ClusterSettings, not by flags.",
		Example: "  tenon controller --cluster-name prod\n  tenon controller --listen 127.0.0.1:8080 --log-level debug",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
			ctrl.SetLogger(log)
			klog.SetLogger(log)
			return runController(cmd.Context(), c, listen, pprofListen, log)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "address at which to serve /metrics, /healthz and /readyz (default none)")
	cmd.Flags().StringVar(&pprofListen, "pprof-listen", "", "address at which to serve Go's profiles at /debug/pprof/, without authentication (default none)")
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "least severe messages to log: debug, info, warn or error")
	return cmd
}

func runController(ctx context.Context, c *connection, listen, pprofListen string, log logr.Logger) error {
	kubeConfig, err := c.restConfig()
	if err != nil {
		return err
	}
	awsConfig, err := c.awsConfig(ctx)
	if err != nil {
		return err
	}
	metrics := prometheus.NewRegistry()
	var started atomic.Bool
	health := &controller.Health{}
	stopEndpoints, err := serve(ctx, listen, endpoints(metrics, health, &started), log.WithValues("serves", "metrics and health"))
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer stopEndpoints()
	stopProfiles, err := serve(ctx, pprofListen, profiles(), log.WithValues("serves", "pprof"))
	if err != nil {
		return fmt.Errorf("--pprof-listen: %w", err)
	}
	defer stopProfiles()
	log.Info("Starting", "version", version.String())
	return controller.Run(ctx, controller.Config{
		Kube: kubeConfig, AWS: awsConfig, ClusterName: c.name(), PodName: os.Getenv("POD_NAME"), Log: log, Metrics: metrics, Health: health,
		OnStarted: func() { started.Store(true) },
	})
}

// endpoints reports ready on a standby too, or a rolling update would wait for it for ever.
func endpoints(metrics prometheus.Gatherer, health *controller.Health, started *atomic.Bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{metrics, ctrlmetrics.Registry}, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", health)
	mux.Handle("GET /healthz/", http.StripPrefix("/healthz", &healthz.Handler{Checks: health.Checks()}))
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !started.Load() {
			http.Error(w, "still checking the cluster and the AWS account", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

func profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

// serve does nothing if the address is empty.
func serve(ctx context.Context, address string, handler http.Handler, log logr.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	log.Info("Listening", "address", listener.Addr().String())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error(err, "No longer listening")
		}
	}()
	return func() { server.Close() }, nil
}
