package chart_test

import (
	"errors"
	"net/http"
	"path/filepath"
	"regexp"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/controlplane"
	"github.com/tenon-sh/tenon/internal/sandbox/process"
	"github.com/tenon-sh/tenon/test/harness"
)

const stopGrace = time.Minute

var listening = regexp.MustCompile(`"address":"([0-9.:]+)"`)

// startAsPod runs tenon with a container's arguments and the chart's service
// account, but on loopback, and returns the URL that it serves.
func startAsPod(h *harness.Test, container corev1.Container) (*process.Process, string) {
	request, err := h.Clientset.CoreV1().ServiceAccounts(v1.Namespace).
		CreateToken(h.T.Context(), harness.ServiceAccount, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(h.T, err)
	config, kubeconfig, log := h.RESTConfig(), filepath.Join(h.Dir, "pod-kubeconfig"), filepath.Join(h.Dir, "controller.log")
	config.BearerToken = request.Status.Token
	require.NoError(h.T, controlplane.WriteKubeconfig(kubeconfig, config))

	args := append(container.Args, "--listen=127.0.0.1:0", "--kubeconfig="+kubeconfig)
	p, err := process.StartLogged(h.Command(harness.Program(h.T, "tenon"), args...), log)
	require.NoError(h.T, err)
	h.T.Cleanup(p.Kill)
	h.Until("the controller to listen", func() bool { return listening.MatchString(h.ControllerLog()) })
	return p, "http://" + listening.FindStringSubmatch(h.ControllerLog())[1]
}

func get(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
