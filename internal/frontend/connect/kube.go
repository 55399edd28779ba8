package connect

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Kube says how to reach a cluster: by kubeconfig files, by host and credentials, or by files
// with some of their values overridden.
type Kube struct {
	ConfigPaths                              []string
	Context, ContextCluster, ContextAuthInfo string

	Host, TLSServerName, ProxyURL string
	// CACertificate, ClientCertificate and ClientKey are PEM.
	CACertificate, ClientCertificate, ClientKey string
	Insecure                                    bool
	Token                                       string
	Exec                                        *Exec
}

// Exec is a program that prints an ExecCredential.
type Exec struct {
	APIVersion, Command string
	Args                []string
	Env                 map[string]string
}

// Named reports whether the settings name a cluster.
func (k Kube) Named() bool { return k.Host != "" || len(k.ConfigPaths) > 0 }

// Load returns the client configuration. It makes no request.
func (k Kube) Load() (*rest.Config, error) {
	if !k.Named() {
		return nil, errors.New("neither a kubeconfig file nor a host is set")
	}
	paths := expandHomes(k.ConfigPaths)
	for _, path := range paths {
		// The loader would skip a missing file, and might then use the current context of another file.
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("read the kubeconfig: %w", err)
		}
	}
	files, err := (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	// Unlike the deferred loader, this one never falls back to the cluster that the process runs in.
	cfg, err := clientcmd.NewNonInteractiveClientConfig(*files, k.Context, k.overrides(), nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("%s selects no cluster; name one of its contexts", strings.Join(paths, ", "))
	}
	if err != nil {
		return nil, fmt.Errorf("configure the Kubernetes client: %w", err)
	}
	return cfg, nil
}

func (k Kube) overrides() *clientcmd.ConfigOverrides {
	o := &clientcmd.ConfigOverrides{
		Context: api.Context{Cluster: k.ContextCluster, AuthInfo: k.ContextAuthInfo},
		ClusterInfo: api.Cluster{
			Server: k.Host, TLSServerName: k.TLSServerName, ProxyURL: k.ProxyURL,
			CertificateAuthorityData: bytesOrNil(k.CACertificate), InsecureSkipTLSVerify: k.Insecure,
		},
		AuthInfo: api.AuthInfo{Token: k.Token, ClientCertificateData: bytesOrNil(k.ClientCertificate), ClientKeyData: bytesOrNil(k.ClientKey)},
	}
	if k.Host != "" && !strings.Contains(k.Host, "://") {
		o.ClusterInfo.Server = "https://" + k.Host
	}
	if k.Exec != nil {
		exec := &api.ExecConfig{APIVersion: k.Exec.APIVersion, Command: k.Exec.Command, Args: k.Exec.Args, InteractiveMode: api.NeverExecInteractiveMode}
		for _, name := range slices.Sorted(maps.Keys(k.Exec.Env)) {
			exec.Env = append(exec.Env, api.ExecEnvVar{Name: name, Value: k.Exec.Env[name]})
		}
		o.AuthInfo.Exec = exec
	}
	return o
}

// bytesOrNil returns nil for no text, because an empty override would still replace the kubeconfig's value.
func bytesOrNil(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

func expandHomes(paths []string) []string {
	expanded := slices.Clone(paths)
	home, err := os.UserHomeDir()
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok && err == nil {
			expanded[i] = filepath.Join(home, rest)
		}
	}
	return expanded
}
