package connect

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Untrusted returns the client configuration in a kubeconfig whose author has no rights on this
// host. It refuses one that would run a command or read a file. It makes no request.
func Untrusted(kubeconfig []byte) (*rest.Config, error) {
	parsed, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The parser's error may quote credentials.
		return nil, errors.New("the kubeconfig cannot be parsed; check it with kubectl config view")
	}
	if field := hostAccessField(parsed); field != "" {
		return nil, fmt.Errorf("the kubeconfig may not run commands or read files, and it sets %s; put a token or certificate data in it instead", field)
	}
	cfg, err := clientcmd.NewNonInteractiveClientConfig(*parsed, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("the kubeconfig selects no cluster; set its current-context")
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	return cfg, nil
}

// hostAccessField returns the first field that reaches outside the kubeconfig, or "".
func hostAccessField(config *api.Config) string {
	for _, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			return "certificate-authority"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.AuthInfos)) {
		switch user := config.AuthInfos[name]; {
		case user.Exec != nil:
			return "exec"
		case user.AuthProvider != nil:
			return "auth-provider"
		case user.TokenFile != "":
			return "tokenFile"
		case user.ClientCertificate != "":
			return "client-certificate"
		case user.ClientKey != "":
			return "client-key"
		}
	}
	return ""
}
