package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/frontend/connect"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/identity"
)

// connection holds the flags that say which cluster and account a command acts on.
type connection struct {
	kubeconfig  string
	context     string
	clusterName string
	region      string
	profile     string
}

func (c *connection) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "path to the kubeconfig file (default $KUBECONFIG or ~/.kube/config)")
	flags.StringVar(&c.context, "context", "", "kubeconfig context to use")
	flags.StringVar(&c.clusterName, "cluster-name", "", "EKS cluster's name (default $TENON_CLUSTER_NAME, or the one recorded in the cluster)")
	flags.StringVar(&c.region, "region", "", "AWS region (default $AWS_REGION or the profile's)")
	flags.StringVar(&c.profile, "profile", "", "AWS profile (default $AWS_PROFILE)")
}

func (c *connection) name() string { return cmp.Or(c.clusterName, os.Getenv("TENON_CLUSTER_NAME")) }

func (c *connection) restConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	cfg, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: c.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; pass --kubeconfig or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	return cfg, nil
}

func (c *connection) client() (client.WithWatch, error) {
	cfg, err := c.restConfig()
	if err != nil {
		return nil, err
	}
	return kube.NewClient(cfg)
}

func (c *connection) awsConfig(ctx context.Context) (awssdk.Config, error) {
	return connect.AWS{Region: c.region, Profile: c.profile}.Load(ctx)
}

// session is a connection to a cluster and to the account that it belongs to.
type session struct {
	kube     client.WithWatch
	aws      *aws.Clients
	identity aws.Identity
}

func (c *connection) open(ctx context.Context) (*session, error) {
	kubeClient, err := c.client()
	if err != nil {
		return nil, err
	}
	cfg, err := c.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{kube: kubeClient, aws: aws.NewClients(cfg)}
	s.identity, err = identity.Find(ctx, s.kube, s.aws, c.name())
	return s, err
}

// view takes one read-only look at the cluster, as its controller sees it.
func (c *connection) view(ctx context.Context) (*explain.View, error) {
	kubeClient, err := c.client()
	if err != nil {
		return nil, err
	}
	holder, leaseErr := controller.Leader(ctx, kubeClient)
	leader := explain.Leader{Identity: holder.Identity, Temporary: holder.Held && !holder.Resident}
	switch {
	case apierrors.IsForbidden(leaseErr):
		// Those who may read pools need not be allowed to read the Lease.
		leader.Identity = "unknown"
	case leaseErr != nil:
		return nil, leaseErr
	}
	return explain.Read(ctx, kubeClient, leader)
}

// awsClients returns clients of the account that the cluster belongs to.
func (c *connection) awsClients(ctx context.Context) (*aws.Clients, error) {
	s, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	return s.aws, nil
}
