// Package sandbox runs a local stand-in for an EKS cluster: a real Kubernetes
// control plane, a simulated AWS account, and a simulated kubelet on each instance.
// Start puts them together. They are in the packages controlplane, awssim and kubelet.
package sandbox

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/controlplane"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

// EnvFile is the name of the shell file that points a terminal at the sandbox.
const EnvFile = "env"

const (
	awsConfig       = "aws-config"
	controlPlaneDir = "control-plane"
	kubeletLog      = "kubelet.log"
	mirrorDir       = "mirror"
	terraformConfig = "terraform.rc"
)

// Files lists what a sandbox overwrites in its folder.
func Files() []string {
	return []string{EnvFile, awsConfig, controlPlaneDir, kubeletLog, mirrorDir, terraformConfig}
}

// Config describes a sandbox. Only Dir is required.
type Config struct {
	// Dir receives the env file, credentials and logs.
	Dir string
	// Seed decides AWS's IDs and which calls its faults hit.
	Seed    uint64
	AWS     awssim.Behavior
	Kubelet kubelet.Behavior
	// APIServerOnly leaves out kube-scheduler and kube-controller-manager.
	APIServerOnly bool
	// FeatureGates is passed to the control plane, as in "A=true,B=false".
	FeatureGates string
	// IPv6 makes it an IPv6 cluster for AWS and the kubelets. The control plane carries no traffic, and stays as it is.
	IPv6 bool
	// NoHeartbeats leaves out the nodes' Leases, to save CPU in a large sandbox. A silent node then never turns NotReady.
	NoHeartbeats bool
}

func (c *Config) serviceCIDR() string {
	if c.IPv6 {
		return "fd00:10:100::/108"
	}
	return controlplane.ServiceCIDR
}

// Sandbox is a running sandbox. It has no nodes, and nothing of Tenon's is installed.
type Sandbox struct {
	Dir          string
	ControlPlane *controlplane.ControlPlane
	AWS          *awssim.Cloud
	// AWSEndpoint is the URL of every simulated AWS service.
	AWSEndpoint string
	Kubelets    *kubelet.Kubelets

	stops    []func()
	stopOnce sync.Once
}

// Start starts a sandbox and returns once it is ready. It runs until Stop, or the end of this process.
func Start(ctx context.Context, config Config) (*Sandbox, error) {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Dir: dir}
	for _, step := range []func() error{
		func() error { return s.startControlPlane(ctx, config) },
		func() error { return s.startAWS(config) },
		func() error { return s.startKubelets(config) },
		s.writeEnvironment,
	} {
		if err := step(); err != nil {
			s.Stop()
			return nil, err
		}
	}
	return s, nil
}

// Stop ends everything that the sandbox started, and keeps its logs.
func (s *Sandbox) Stop() {
	s.stopOnce.Do(func() {
		for _, stop := range slices.Backward(s.stops) {
			stop()
		}
	})
}

func (s *Sandbox) startControlPlane(ctx context.Context, config Config) (err error) {
	s.ControlPlane, err = controlplane.Start(ctx, controlplane.Config{
		Dir: s.path(controlPlaneDir), APIServerOnly: config.APIServerOnly, FeatureGates: config.FeatureGates, NoHeartbeats: config.NoHeartbeats,
	})
	if err != nil {
		return fmt.Errorf("start the control plane: %w", err)
	}
	s.stops = append(s.stops, s.ControlPlane.Stop)
	return nil
}

func (s *Sandbox) startAWS(config Config) (err error) {
	s.AWS, err = awssim.New(awssim.Config{
		Endpoint: s.ControlPlane.Endpoint, CA: s.ControlPlane.CA, Version: s.ControlPlane.Version,
		ServiceCIDR: config.serviceCIDR(), Seed: config.Seed, Behavior: config.AWS,
	})
	if err != nil {
		return fmt.Errorf("start the simulated AWS: %w", err)
	}
	server := httptest.NewServer(s.AWS)
	s.AWSEndpoint = server.URL
	// Unlike server.Close, this does not wait for long polls.
	s.stops = append(s.stops, func() { _ = server.Config.Close() })
	return nil
}

func (s *Sandbox) startKubelets(config Config) error {
	log, err := os.Create(s.path(kubeletLog))
	if err != nil {
		return err
	}
	s.stops = append(s.stops, func() { _ = log.Close() })
	s.Kubelets, err = kubelet.Start(kubelet.Config{
		Kube: s.ControlPlane.RESTConfig(), Cloud: s.AWS, Behavior: config.Kubelet, Log: slog.New(slog.NewTextHandler(log, nil)),
		NoHeartbeats: config.NoHeartbeats,
		Cluster: kubelet.Cluster{
			Name: awssim.ClusterName, Endpoint: s.ControlPlane.Endpoint, CA: s.ControlPlane.CA, ServiceCIDR: config.serviceCIDR(),
		},
	})
	if err != nil {
		return fmt.Errorf("start the simulated kubelets: %w", err)
	}
	s.stops = append(s.stops, s.Kubelets.Stop)
	return nil
}

func (s *Sandbox) path(name string) string { return filepath.Join(s.Dir, name) }
