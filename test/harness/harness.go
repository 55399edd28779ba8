// Package harness gives end-to-end tests a sandbox. A package shares one:
//
//	var suite = harness.Shared(harness.Options{Controller: true})
//
//	func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }
//
//	func TestScaleUp(t *testing.T) {
//		t.Parallel()
//		h := suite.Test(t)
//		pool, web := h.Pool(), h.Deployment("web", 3, "1")
//		h.Create(h.Class(), pool, web)
//		h.WaitAvailable(web)
//	}
//
// What the builders return is named after the test and selects only the test's
// own nodes and pods. A failed test prints the state of the cluster. The package
// fails if the controller goes beyond its IAM policy or the Helm chart's roles;
// a test's own set-up uses AWSConfigAs(awssim.AdminAccessKey).
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	xpv1 "github.com/tenon-sh/tenon/crossplane/v1"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/install"
	"github.com/tenon-sh/tenon/internal/sandbox"
)

// Options describes a suite. The zero value is an empty cluster with nothing of Tenon's.
type Options struct {
	// Sandbox needs no Dir.
	Sandbox sandbox.Config
	// CRDs installs Tenon's kinds.
	CRDs bool
	// Controller installs them too, and runs a resident controller for the life of the suite.
	Controller bool
}

// Suite is a sandbox that starts when a test first asks for it.
type Suite struct {
	options Options
	start   func() (*Cluster, error)
	cluster *Cluster
	tests   atomic.Int64
}

// Cluster is a running sandbox and its clients.
type Cluster struct {
	*sandbox.Sandbox
	// Client and Clientset act as an administrator, without a cache.
	Client    client.WithWatch
	Clientset kubernetes.Interface
	// Controller is the suite's, if Options.Controller is set.
	Controller *Controller

	// leading is the controller of this process that last won the Lease.
	leading atomic.Pointer[Controller]

	controllerToken func() (string, error)
	// refusals is the set of requests that the chart's roles forbade.
	refusals sync.Map
}

// Test is one test's view of a cluster. Its methods fail the test on any error.
type Test struct {
	*Cluster
	T testing.TB
	// Name is unique in the cluster. It names the test's namespace, and its pool and class.
	Name string

	mu      sync.Mutex
	created []client.Object
}

// Shared returns a suite for the tests of one package.
func Shared(options Options) *Suite {
	// The libraries' own loggers are global, and would write into every test's output.
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	return newSuite(options)
}

// New starts a sandbox for one test alone. It costs several seconds of CPU, so prefer Shared.
func New(t testing.TB, options Options) *Test {
	t.Helper()
	suite := newSuite(options)
	t.Cleanup(func() { require.NoError(t, suite.stop(t.Failed())) })
	return suite.Test(t)
}

func newSuite(options Options) *Suite {
	s := &Suite{options: options}
	s.reset()
	return s
}

// reset has the next test start a new sandbox.
func (s *Suite) reset() {
	s.cluster = nil
	s.start = sync.OnceValues(func() (*Cluster, error) {
		err := s.startCluster(context.Background())
		return s.cluster, err
	})
}

// Run runs the package's tests, stops the sandbox, and returns the exit code. Under -count each
// repeat has a new sandbox, because tests leave things in the account, such as images and shortages.
func (s *Suite) Run(m *testing.M) int {
	flag.Parse()
	count := flag.Lookup("test.count").Value
	repeats := count.(flag.Getter).Get().(uint)
	if err := count.Set("1"); err != nil {
		panic(err)
	}
	for range repeats {
		code := m.Run()
		if err := s.stop(code != 0); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL:", err)
			return 1
		}
		if code != 0 {
			return code
		}
		s.reset()
	}
	return 0
}

// Test gives a test a name and a namespace. When the test ends, what it passed to Create is deleted.
func (s *Suite) Test(t testing.TB) *Test {
	t.Helper()
	cluster, err := s.start()
	require.NoError(t, err, "start the sandbox")
	h := &Test{Cluster: cluster, T: t, Name: uniqueName(t.Name(), s.tests.Add(1))}
	require.NoError(t, h.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.Name}}))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(h.describe())
		}
		h.deleteCreated()
	})
	return h
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName ends in a letter after the serial, so that no name is a prefix of another.
func uniqueName(test string, serial int64) string {
	name := notInNames.ReplaceAllString(strings.ToLower(strings.TrimPrefix(test, "Test")), "")
	return fmt.Sprintf("t%.24s-%dx", name, serial)
}

func (s *Suite) startCluster(ctx context.Context) (err error) {
	config := s.options.Sandbox
	if config.Dir, err = os.MkdirTemp("", "tenon-test-"); err != nil {
		return err
	}
	box, err := sandbox.Start(ctx, config)
	if err != nil {
		return err
	}
	c := &Cluster{Sandbox: box}
	c.controllerToken, s.cluster = sync.OnceValues(c.grantChartAccess), c
	if err := errors.Join(c.connect(), c.enforcePolicy()); err != nil {
		return err
	}
	if s.options.CRDs || s.options.Controller {
		if err := install.Ensure(ctx, c.RESTConfig()); err != nil {
			return fmt.Errorf("install the CRDs: %w", err)
		}
	}
	if s.options.Controller {
		c.Controller, err = c.startController()
	}
	return err
}

func (c *Cluster) connect() (err error) {
	if c.Client, err = kube.NewClient(c.RESTConfig()); err != nil {
		return err
	}
	c.Clientset, err = kubernetes.NewForConfig(c.RESTConfig())
	return errors.Join(err, apiextensionsv1.AddToScheme(c.Client.Scheme()), xpv1.AddToScheme(c.Client.Scheme()))
}

// NextVersion returns the minor version after the control plane's, such as 1.38.
func (c *Cluster) NextVersion() string {
	current := version.MustParseMajorMinor(c.ControlPlane.Version)
	return current.AddMinor(1).String()
}

// RESTConfig returns a new configuration for an administrator.
func (c *Cluster) RESTConfig() *rest.Config { return c.ControlPlane.RESTConfig() }

func (s *Suite) stop(failed bool) (err error) {
	c := s.cluster
	if c == nil {
		return nil
	}
	if c.Controller != nil {
		err = c.Controller.Stop()
	}
	err = errors.Join(err, c.ControlPlane.Err(), c.checkCalls())
	c.Stop()
	if failed || err != nil {
		fmt.Fprintln(os.Stderr, "The logs of the sandbox and the controller are in", c.Dir)
		return err
	}
	return os.RemoveAll(c.Dir)
}
