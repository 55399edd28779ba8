package sim

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/controller/setup"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube/state"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// takeoverTime is how long a dead controller's Lease keeps the next from starting.
const takeoverTime = 15 * time.Second

var errKilled = errors.New("the process was killed")

// process is one life of the controller.
type process struct {
	cluster *Cluster
	ctx     context.Context
	cancel  context.CancelFunc
	metrics *prometheus.Registry
	monitor *loop.Monitor

	handler   toolscache.ResourceEventHandler
	refresher *state.Refresher
	watched   map[reflect.Type]bool
	// inbox holds the changes that its informers have yet to report. They do so between passes.
	inbox    []apiserver.Change
	tickedAt time.Time

	loops       []*scheduledLoop
	reconcilers []*reconciler
	background  sync.WaitGroup
	// calls counts the calls to AWS that are under way.
	calls atomic.Int32

	mu sync.Mutex
	// writesLeft is how many more writes it lives for. It is negative if there is no such end.
	writesLeft int
	// outage is the one that InterruptAPIServer has set up, if any.
	outage outage
}

// StartController starts the controller, with nothing in memory, unless it is running.
func (c *Cluster) StartController() {
	if c.controller != nil {
		return
	}
	c.stir()
	c.record(Tenon, "the controller starts")
	log := logr.New(logSink{cluster: c})
	p := &process{cluster: c, metrics: prometheus.NewRegistry(), watched: map[reflect.Type]bool{}, writesLeft: -1, tickedAt: time.Now()}
	p.ctx, p.cancel = context.WithCancel(logr.NewContext(context.Background(), log))
	c.controller = p

	sdk := sdkConfig(c.AWS)
	if !c.config.EveryPoll {
		sdk.APIOptions = append(sdk.APIOptions, (&answers{process: p, kept: map[string]answer{}}).install)
	}
	clients := aws.NewClients(aws.Intercept(sdk, "Kill", p.callAWS))
	clusterState, monitor, err := setup.Reconcilers(manager{process: p}, setup.Config{
		Client:    apiserver.Client{Writer: c.Store.As(Tenon), Transform: cluster.Trim, BeforeWrite: p.beforeObjectWrite, AfterWrite: p.afterObjectWrite},
		APIReader: apiserver.Client{Writer: c.Store.As(Tenon)},
		Events:    eventRecorder{p}, Metrics: p.metrics, Log: log, AWS: clients, Identity: c.Identity(), PodName: "tenon",
	})
	require.NoError(c.T, err)
	p.monitor = monitor

	p.handler = clusterState.Handler()
	for _, kind := range state.Watched() {
		p.watched[reflect.TypeOf(kind)] = true
		for _, obj := range c.Store.AllLike(kind) {
			p.inbox = append(p.inbox, apiserver.Change{New: obj})
		}
	}
	p.deliver()
	p.refresher = clusterState.Synced(p.ctx, serverVersion{})
	p.finishPass()
}

// StopController kills the controller between two passes. It stays down until StartController.
func (c *Cluster) StopController() {
	if p := c.controller; p != nil {
		c.record(Tenon, "the controller is down")
		c.controller = nil
		p.cancel()
		p.background.Wait()
	}
}

// RestartController kills the controller. Another takes over once the Lease has run out.
func (c *Cluster) RestartController() {
	c.StopController()
	c.After(takeoverTime, c.StartController)
}

// CrashAfterWrites lets the running controller make so many more writes to Kubernetes and AWS. It is
// killed as it tries the next, in the middle of a pass, and another takes over once the Lease has run out.
func (c *Cluster) CrashAfterWrites(writes int) {
	if c.controller != nil {
		c.controller.writesLeft = writes
	}
}

// Health returns why the running controller counts as stuck, or nil.
func (c *Cluster) Health() error {
	return errors.Join(c.controller.monitor.Hung(), c.controller.monitor.Failing())
}

// Metric adds up the running controller's counters or gauges that have a name and the given label values.
func (c *Cluster) Metric(name string, labels map[string]string) float64 {
	c.T.Helper()
	require.NotNil(c.T, c.controller, "the controller is down")
	families, err := c.controller.metrics.Gather()
	require.NoError(c.T, err)
	var sum float64
	for _, family := range families {
		for _, metric := range family.Metric {
			has := map[string]string{}
			for _, pair := range metric.Label {
				has[pair.GetName()] = pair.GetValue()
			}
			if family.GetName() == name && apiserver.Selects(&metav1.LabelSelector{MatchLabels: labels}, has) {
				sum += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func (p *process) beforeWrite() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writesLeft == 0 {
		p.cancel()
	}
	if p.ctx.Err() != nil {
		return errKilled
	}
	p.writesLeft--
	return nil
}

func (p *process) beforeObjectWrite(obj client.Object) error {
	if conflicts := p.cluster.Conflicts; conflicts != nil && conflicts(obj) {
		return apierrors.NewConflict(schema.GroupResource{}, obj.GetName(), errors.New("the object has been modified"))
	}
	return p.beforeWrite()
}

func (p *process) callAWS(_ context.Context, action string, send func() error) error {
	p.calls.Add(1)
	defer p.calls.Add(-1)
	if awssim.Reads(action) || action == "sqs:ReceiveMessage" {
		return send()
	}
	if err := p.beforeWrite(); err != nil {
		return err
	}
	err := send()
	p.cluster.record(Tenon, strings.TrimSpace(action+" "+aws.Code(err)))
	return err
}

// deliver plays the informers.
func (p *process) deliver() {
	if p.watchesAreBehind() {
		return
	}
	if p.outage.mustRelist {
		p.outage.mustRelist = false
		p.inbox = asRelisted(p.inbox)
	}
	for _, change := range p.inbox {
		for _, r := range p.reconcilers {
			r.notice(change)
		}
		if !p.watched[reflect.TypeOf(change.Object())] {
			continue
		}
		trimmed := change.Object().DeepCopyObject().(client.Object)
		// Trim works in place, and never fails.
		_, _ = cluster.Trim(trimmed)
		if change.New == nil {
			p.handler.OnDelete(trimmed)
		} else {
			p.handler.OnAdd(trimmed, false)
		}
	}
	p.inbox = p.inbox[:0]
}

type serverVersion struct{}

func (serverVersion) ServerVersion() (*version.Info, error) {
	return &version.Info{Major: "1", Minor: kubernetesMinor}, nil
}
