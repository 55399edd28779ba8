package sandbox_test

import (
	"encoding/base64"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func TestAPIServerAcceptsEKSTokens(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	listWith := func(options ...func(*sts.Options)) error {
		signed, err := sts.NewPresignClient(sts.NewFromConfig(h.AWSConfig(), options...)).PresignGetCallerIdentity(t.Context(), nil)
		require.NoError(t, err)
		config := h.RESTConfig()
		config.BearerToken = "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL))
		_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{Limit: 1})
		return err
	}
	assert.NoError(t, listWith(sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-k8s-aws-id", awssim.ClusterName))))
	assert.True(t, apierrors.IsUnauthorized(listWith()), "a token must name the cluster")
}

// The test is not parallel, as the others need the API server.
func TestObjectsSurviveAnAPIServerRestart(t *testing.T) {
	h := suite.Test(t)
	pod := h.Pod("web", "100m")
	h.Create(pod)

	h.ControlPlane.StopAPIServer()
	id := launch{}.start(h)[0]
	require.NoError(t, h.ControlPlane.StartAPIServer(t.Context()))

	assert.Equal(t, nodeOf(h, id).Name, h.WaitPods("web", 1)[0].Spec.NodeName)
}
