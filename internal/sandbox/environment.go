package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

const (
	accessKey = "sandbox"
	secretKey = "sandbox"
)

// AWSConfig returns an SDK configuration for the simulated account. It reads nothing from this machine.
func (s *Sandbox) AWSConfig() aws.Config { return s.AWSConfigAs(accessKey) }

// AWSConfigAs is AWSConfig with another access key, such as awssim.AdminAccessKey.
func (s *Sandbox) AWSConfigAs(key string) aws.Config {
	return aws.Config{
		Region: awssim.Region, BaseEndpoint: new(s.AWSEndpoint),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: key, SecretAccessKey: secretKey}, nil
		}),
	}
}

// Variables returns what points kubectl, tenon, the AWS SDKs and Terraform at the sandbox.
func (s *Sandbox) Variables() map[string]string {
	return map[string]string{
		"KUBECONFIG":                  s.ControlPlane.Kubeconfig(),
		"KUBE_CONFIG_PATH":            s.ControlPlane.Kubeconfig(),
		"TENON_CLUSTER_NAME":          awssim.ClusterName,
		"AWS_ENDPOINT_URL":            s.AWSEndpoint,
		"AWS_REGION":                  awssim.Region,
		"AWS_DEFAULT_REGION":          awssim.Region,
		"AWS_ACCESS_KEY_ID":           accessKey,
		"AWS_SECRET_ACCESS_KEY":       secretKey,
		"AWS_CONFIG_FILE":             s.path(awsConfig),
		"AWS_SHARED_CREDENTIALS_FILE": s.path(awsConfig),
		"AWS_EC2_METADATA_DISABLED":   "true",
		"TF_CLI_CONFIG_FILE":          s.path(terraformConfig),
		"CHECKPOINT_DISABLE":          "1",
	}
}

// foreignPrefixes are the prefixes of the variables that could lead a client to a real account or cluster.
func foreignPrefixes() []string { return []string{"AWS_", "KUBE_", "KUBERNETES_SERVICE_"} }

// Environ returns this process's environment as it would be after reading the env file.
func (s *Sandbox) Environ() []string {
	variables := s.Variables()
	environ := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return variables[name] != "" ||
			slices.ContainsFunc(foreignPrefixes(), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		environ = append(environ, name+"="+variables[name])
	}
	return environ
}

func (s *Sandbox) writeEnvironment() error {
	return errors.Join(
		os.WriteFile(s.path(awsConfig), nil, 0o600),
		s.writeTerraformConfig(),
		os.WriteFile(s.path(EnvFile), []byte(envScript(s.Variables())), 0o600),
	)
}

func envScript(variables map[string]string) string {
	var script strings.Builder
	script.WriteString("# Points this shell at the sandbox, and away from any real account or cluster.\n")
	fmt.Fprintf(&script, "for tenon_name in $(env | sed -E -n 's/^((%s)[A-Za-z0-9_]*)=.*/\\1/p'); do unset \"$tenon_name\"; done\nunset tenon_name\n",
		strings.Join(foreignPrefixes(), "|"))
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&script, "export %s=%s\n", name, ShellQuote(variables[name]))
	}
	return script.String()
}

// ShellQuote makes text one word of a POSIX shell.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
