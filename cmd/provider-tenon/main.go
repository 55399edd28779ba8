// Command provider-tenon is the Crossplane provider.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/tenon-sh/tenon/crossplane"
	"github.com/tenon-sh/tenon/internal/frontend/connect"
	"github.com/tenon-sh/tenon/internal/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)
	if err := newCommand().ExecuteContext(ctx); err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var (
		kubeconfig, listen string
		level              slog.Level
	)
	cmd := &cobra.Command{
		Use: "provider-tenon", Short: "Run Tenon's Crossplane provider until it is interrupted",
		Version: version.String(), Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
			ctrl.SetLogger(log)
			klog.SetLogger(log)
			kube, err := restConfig(kubeconfig)
			if err != nil {
				return err
			}
			return crossplane.Run(cmd.Context(), crossplane.Config{Kube: kube, Log: log, Listen: listen})
		},
	}
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "kubeconfig of the cluster that holds the managed resources (default: the cluster that this pod runs in)")
	cmd.Flags().StringVar(&listen, "listen", "", "address at which to serve /metrics (default none)")
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "least severe messages to log: debug, info or error")
	return cmd
}

func restConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig != "" {
		return connect.Kube{ConfigPaths: []string{kubeconfig}}.Load()
	}
	cfg, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("outside a pod, set --kubeconfig: %w", err)
	}
	return cfg, nil
}
