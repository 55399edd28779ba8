// Package awssimtest serves a simulated AWS account to tests that need no Kubernetes.
package awssimtest

import (
	"cmp"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/aws/policy"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

// Account is a simulated account on loopback.
type Account struct {
	*awssim.Cloud
	// Config is for the product, which is held to its IAM policy.
	Config aws.Config
	// Admin is for a test's own set-up, which is exempt from the policy and from faults.
	Admin aws.Config
}

// Start serves an account until the test ends, and fails the test if the product
// makes a call that its policy does not allow.
func Start(t testing.TB, cfg awssim.Config) *Account {
	t.Helper()
	a := StartUnrestricted(t, cfg)
	document, err := Policy()
	require.NoError(t, err)
	require.NoError(t, a.EnforcePolicy(document))
	t.Cleanup(func() { require.Empty(t, a.PolicyViolations(), "calls that the IAM policy does not allow") })
	return a
}

// StartUnrestricted is Start with no policy.
func StartUnrestricted(t testing.TB, cfg awssim.Config) *Account {
	t.Helper()
	cfg.Endpoint = cmp.Or(cfg.Endpoint, "https://sandbox.invalid")
	if cfg.CA == nil {
		cfg.CA = []byte("-----BEGIN CERTIFICATE-----\nc2FuZGJveA==\n-----END CERTIFICATE-----\n")
	}
	cloud, err := awssim.New(cfg)
	require.NoError(t, err)
	server := httptest.NewServer(cloud)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return &Account{Cloud: cloud, Config: Config(server.URL, "sandbox"), Admin: Config(server.URL, awssim.AdminAccessKey)}
}

// Config points the SDK at an endpoint, and reads nothing from the environment.
func Config(endpoint, accessKey string) aws.Config {
	return aws.Config{
		Region:       awssim.Region,
		BaseEndpoint: &endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider(accessKey, "unused", ""),
	}
}

// Policy is the product's IAM policy for the simulated account.
func Policy() ([]byte, error) { return policy.Document(Scope()) }

// Scope is the simulated account, with any role and any SSM parameter allowed.
func Scope() policy.Scope {
	return policy.Scope{
		Account: awssim.Account, Region: awssim.Region, Cluster: awssim.ClusterName,
		NodeRoles: []string{"*"}, Queue: awssim.Queue, SSMParameters: []string{"*"},
	}
}
