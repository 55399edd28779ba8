package sim

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing/synctest"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

const (
	// How long an instance is pending, and how long it is shutting down.
	instanceStartTime = 10 * time.Second
	instanceStopTime  = 30 * time.Second
	// callTime is next to nothing. It makes a call in the background wait until the pass that started it has ended.
	callTime = time.Nanosecond
	// sdkAttempts is the number of attempts that Tenon sets for the SDK.
	sdkAttempts = 5

	kubernetesMinor = "37"
)

// InstanceTypes returns what EC2 sells unless Config.AllInstanceTypes is set. m6g and c6g are arm64.
func InstanceTypes() []string {
	return []string{
		"m5.large", "m5.xlarge", "m5.2xlarge", "m5.4xlarge", "c5.large", "c5.xlarge", "c5.2xlarge",
		"r5.large", "m6i.large", "m6g.large", "m6g.xlarge", "c6g.large",
	}
}

func eksCluster() kubelet.Cluster {
	return kubelet.Cluster{
		Name: awssim.ClusterName, Endpoint: "https://cluster.invalid", ServiceCIDR: "10.100.0.0/16",
		CA: []byte("-----BEGIN CERTIFICATE-----\nc2FuZGJveA==\n-----END CERTIFICATE-----\n"),
	}
}

func (c *Cluster) startAWS() {
	cluster := eksCluster()
	config := awssim.Config{
		Endpoint: cluster.Endpoint, CA: cluster.CA, ServiceCIDR: cluster.ServiceCIDR, Version: "1." + kubernetesMinor,
		Seed: c.config.Seed, Clock: agendaClock{agenda: c.agenda},
		Behavior: awssim.Behavior{StartTime: instanceStartTime, StopTime: instanceStopTime, ShortPolls: true},
	}
	if !c.config.AllInstanceTypes {
		config.InstanceTypes = InstanceTypes()
	}
	var err error
	c.AWS, err = awssim.New(config)
	require.NoError(c.T, err)
	c.instancesChanged, _ = c.AWS.Watch()
}

// Identity is how Tenon knows the cluster in its account.
func (c *Cluster) Identity() aws.Identity {
	return aws.Identity{
		Name: awssim.ClusterName, Endpoint: eksCluster().Endpoint, Account: awssim.Account, Region: awssim.Region,
		UID: string(apiserver.Get[*corev1.Namespace](c.Store, "", metav1.NamespaceSystem).UID),
	}
}

// AWSClients returns the user's connection to the account.
func (c *Cluster) AWSClients() *aws.Clients { return aws.NewClients(sdkConfig(c.AWS)) }

// queueIsIdle reports whether the controller is reading an interruption queue that has nothing on it.
func (c *Cluster) queueIsIdle() bool {
	settings := apiserver.Get[*v1.ClusterSettings](c.Store, "", v1.ClusterSettingsName)
	reading := settings != nil && settings.Spec.Interruption != nil && meta.IsStatusConditionTrue(settings.Status.Conditions, v1.ConditionQueueReadable)
	return reading && len(c.AWS.Messages()) == 0
}

// agendaClock puts what AWS does by itself in order with everything else.
type agendaClock struct {
	clock.RealClock
	agenda *agenda.Agenda
}

// AfterFunc returns no timer, since AWS never stops one.
func (c agendaClock) AfterFunc(d time.Duration, do func()) clock.Timer {
	c.agenda.After(d, func() {
		do()
		synctest.Wait()
	})
	return nil
}

// sdkConfig leads the SDK to the account without a socket.
func sdkConfig(cloud *awssim.Cloud) awssdk.Config {
	config := awssimtest.Config("http://aws.invalid", "sandbox")
	config.HTTPClient = inProcess{cloud}
	config.APIOptions = append(config.APIOptions, retryAtOnce)
	return config
}

// retryAtOnce takes out the SDK's wait between attempts, which no seed decides.
func retryAtOnce(stack *middleware.Stack) error {
	attempts := retry.NewAttemptMiddleware(promptRetryer{}, smithyhttp.RequestCloner)
	if _, retries := stack.Finalize.Get(attempts.ID()); !retries {
		return nil
	}
	// A launch is sent once, whatever the answer.
	if stack.ID() == "CreateFleet" {
		return nil
	}
	_, err := stack.Finalize.Swap(attempts.ID(), attempts)
	return err
}

type promptRetryer struct{ awssdk.NopRetryer }

func (promptRetryer) MaxAttempts() int { return sdkAttempts }

func (promptRetryer) RetryDelay(int, error) (time.Duration, error) { return 0, nil }

func (promptRetryer) IsErrorRetryable(err error) bool {
	return retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

type inProcess struct{ cloud *awssim.Cloud }

func (p inProcess) Do(r *http.Request) (response *http.Response, err error) {
	time.Sleep(callTime)
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler:
			err = errors.New("read: connection reset by peer")
		default:
			panic(cause)
		}
	}()
	if r.Body == nil {
		r.Body = http.NoBody
	}
	r.Host = r.URL.Host
	recorder := httptest.NewRecorder()
	p.cloud.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}
