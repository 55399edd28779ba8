// Package sim runs Tenon's real reconcilers on virtual time, with an API server in memory, the
// simulated AWS in process, and stand-ins for the rest of Kubernetes. One goroutine runs one
// thing at a time in an order that the seed decides, so the same seed gives the same run.
//
//	sim.Run(t, 1, func(c *sim.Cluster) {
//		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 3, "1500m"))
//		c.Settle()
//		c.UseImage("main", c.NewImage(sim.CrashesPods))
//		c.Await(time.Hour, "the rollback", c.InPhase("main", v1.PhaseRolledBack))
//	})
package sim

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

const (
	// Namespace holds the workloads that the builders make.
	Namespace = "default"
	// Tenon and User are the actors of the controller's writes and of the test's.
	Tenon = "tenon"
	User  = "user"

	// settleLimit is far longer than any small fleet takes to start.
	settleLimit = time.Hour
	// gcPercent trades memory, of which a simulation needs little, for time.
	gcPercent = 400
)

var showTimeline = flag.Bool("timeline", false, "print the timeline of each simulation")

// turn lets one simulation run at a time, since names and tokens come from sources that the whole process shares.
var turn sync.Mutex

// Start is when every simulation begins. It is a Tuesday.
func Start() time.Time { return time.Date(2026, time.December, 1, 9, 0, 0, 0, time.UTC) }

// Config holds what can differ between simulations.
type Config struct {
	Seed uint64
	// AllInstanceTypes has EC2 sell its whole catalogue, which is slow, in place of InstanceTypes.
	AllInstanceTypes bool
	// EveryPoll runs each periodic pass on time, and has each of its calls reach AWS. Otherwise passes
	// are spaced out while nothing changes, and a call that would get its last answer again is not made.
	EveryPoll bool
	// PublishStatus runs the loop that writes the ConfigMap tenon-status, which commands read and no decision does.
	// Its passes change the order of the others, so a seed gives another run with it.
	PublishStatus bool
}

// Cluster is a simulated cluster and its AWS account. Time passes only in Advance, Until, Await and Settle.
type Cluster struct {
	T *testing.T
	// Client is the user's connection to the API server.
	Client client.Client
	// Store has the same objects without copies, and reports each change.
	Store    *apiserver.Store
	AWS      *awssim.Cloud
	Kubelets *standin.Kubelets
	// Rand is for the test's own choices.
	Rand *rand.Rand
	// Conflicts, if set, picks writes of the controller that fail as if another writer had come first.
	Conflicts func(client.Object) bool

	config Config
	agenda *agenda.Agenda
	// order decides which of the reconcilers that are due goes first.
	order            *rand.Rand
	instancesChanged <-chan struct{}
	// controller is nil while it is down.
	controller *process
	// changedAt is when anything last happened, and changes how often something has.
	changedAt time.Time
	changes   int
	timeline  timeline
}

// Run runs a test in a new cluster, in which the controller is running. The test must use c.T in place of t.
func Run(t *testing.T, seed uint64, test func(c *Cluster)) {
	t.Helper()
	RunWith(t, Config{Seed: seed}, test)
}

// RunWith is Run with more choices.
func RunWith(t *testing.T, config Config, test func(c *Cluster)) {
	t.Helper()
	turn.Lock()
	defer turn.Unlock()
	// Only one goroutine works at a time, and handing over is much cheaper within one thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	utilrand.Seed(int64(config.Seed))
	uuid.SetRand(&seededBytes{random: rand.New(rand.NewPCG(config.Seed, 0))})
	defer uuid.SetRand(nil)
	// No seed decides the jitter of client-go's wait after a conflict.
	defer func(jitter float64) { retry.DefaultRetry.Jitter = jitter }(retry.DefaultRetry.Jitter)
	retry.DefaultRetry.Jitter = 0
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(Start()))
		c := newCluster(t, config)
		defer c.finish()
		c.StartController()
		test(c)
	})
}

type seededBytes struct{ random *rand.Rand }

func (s *seededBytes) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(s.random.Uint32())
	}
	return len(p), nil
}

func newCluster(t *testing.T, config Config) *Cluster {
	var streams uint64
	stream := func() *rand.Rand {
		streams++
		return rand.New(rand.NewPCG(config.Seed, streams))
	}
	c := &Cluster{T: t, config: config, agenda: &agenda.Agenda{}, Store: apiserver.NewStore(stream()), Rand: stream(), order: stream()}
	c.Client = apiserver.Client{Writer: c.Store.As(User)}
	c.installCRDs()
	c.Store.Watch(c.changed)
	c.startAWS()
	standin.StartControlPlane(c.Store, c.agenda, stream())
	c.Kubelets = standin.StartKubelets(c.Store, c.agenda, stream(), eksCluster())
	c.Kubelets.OnEnd = append(c.Kubelets.OnEnd, func(m *standin.Machine) {
		c.record("aws", "instance "+m.Instance.ID+" of node "+m.NodeName+" stops running")
	})
	for _, name := range []string{Namespace, metav1.NamespaceSystem} {
		c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}})
	}
	return c
}

func (c *Cluster) finish() {
	c.StopController()
	// Calls that are under way must end before the test may.
	time.Sleep(time.Minute)
	if *showTimeline {
		c.T.Logf("Timeline of seed %d:\n%s", c.config.Seed, c.Timeline())
	} else if c.T.Failed() {
		c.T.Logf("End of the timeline of seed %d; -timeline prints all of it:\n%s", c.config.Seed, c.timeline.tail())
	}
}

func (c *Cluster) changed(change apiserver.Change) {
	c.stir()
	c.recordChange(change)
	if c.controller != nil {
		c.controller.inbox = append(c.controller.inbox, change)
	}
}

// stir notes that something has happened, which ends a quiet spell.
func (c *Cluster) stir() {
	c.changedAt = time.Now()
	c.changes++
}

// Elapsed returns how long the simulation has run. time.Now is the simulation's time as well.
func (c *Cluster) Elapsed() time.Duration { return time.Since(Start()) }

// After has do run once so much more time has passed. It must not make time pass.
func (c *Cluster) After(delay time.Duration, do func()) { c.agenda.After(delay, do) }

// Advance lets time pass.
func (c *Cluster) Advance(d time.Duration) { c.Until(d, func() bool { return false }) }

// Until lets time pass until the condition holds, and reports whether it did within
// the limit. The condition is tested after every step that has changed something.
func (c *Cluster) Until(limit time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(limit)
	for tested := -1; ; {
		if tested != c.changes && condition() {
			return true
		}
		tested = c.changes
		if !c.step(deadline) {
			return condition()
		}
	}
}

// Await is Until that fails the test if the condition does not come to hold.
func (c *Cluster) Await(limit time.Duration, what string, condition func() bool) {
	c.T.Helper()
	if !c.Until(limit, condition) {
		c.T.Fatalf("Waited %s in vain for %s.\n%s", limit, what, c.Summary())
	}
}

// Settle waits until the cluster is Settled.
func (c *Cluster) Settle() {
	c.T.Helper()
	c.Await(settleLimit, "the cluster to settle", c.Settled)
}

// Quiet returns how long nothing has changed.
func (c *Cluster) Quiet() time.Duration { return time.Since(c.changedAt) }

// step runs the next thing that is due before the deadline, and reports false if there is none.
func (c *Cluster) step(deadline time.Time) bool {
	select {
	case <-c.instancesChanged:
		c.stir()
		c.Kubelets.Follow(c.AWS.Instances())
		return true
	default:
	}
	at, run := deadline, (func())(nil)
	if next, ok := c.agenda.Next(); ok && !next.After(at) {
		at, run = next, c.agenda.RunNext
	}
	if c.controller != nil {
		if next, pass := c.controller.next(); next.Before(at) {
			at, run = next, pass
		}
	}
	time.Sleep(time.Until(at))
	if run == nil {
		return false
	}
	run()
	return true
}
