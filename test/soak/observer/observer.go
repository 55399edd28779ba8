// Package observer checks a cluster's history against the promises that Tenon makes.
//
// It imports nothing of Tenon's, so that it cannot share a mistake with the controller. It reads
// etcd itself, which gives it every write in order even while the API server is down.
package observer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Promise is what a violation breaks.
type Promise string

// The promises.
const (
	OneInstanceAClaim Promise = "one instance a claim"
	OthersUntouched   Promise = "others' instances untouched"
	PodBudget         Promise = "pod disruption budget"
	Allowance         Promise = "the allowance of a workload without a budget"
	SingleReplica     Promise = "a single replica never down"
	SuccessorsFirst   Promise = "successors Ready before the old node ends"
	BadImageTakenBack Promise = "a bad image taken back"
	GoodImageKept     Promise = "a good image never rolled back"
	NodeBudget        Promise = "node budget"
	Window            Promise = "window"
	Limit             Promise = "limit plus surge"
	TrueReason        Promise = "a true reason"
	Readable          Promise = "a readable history"
)

// Config is what the observer is told instead of reading it from the declarations.
type Config struct {
	// Etcd is the URL of the cluster's store.
	Etcd string
	// Instances returns the truth about the account, ended instances included.
	Instances func() []Instance
	Pools     map[string]Pool
	// ClusterBudget is the most nodes of all pools that may leave voluntarily at once.
	ClusterBudget int
	// Workloads holds those of a fixed size, by their pods' label app.
	Workloads map[string]Workload
	// BadImage reports whether an image has a fault, and Sick whether a pod fails for reasons of its own.
	BadImage func(id string) bool
	Sick     func(*corev1.Pod) bool
	// SurplusLife is how long an instance may run without a claim.
	SurplusLife time.Duration
}

// Pool holds a pool's rules.
type Pool struct {
	Budget, Limit, Surge int
	ExpireAfter          time.Duration
	// Open reports whether its window is open. Nil is always.
	Open func(time.Time) bool
}

// Instance is an EC2 instance as it really is.
type Instance struct {
	ID, Image, Zone string
	Tags            map[string]string
	Price           float64
	// Foreign ones belong to someone else.
	Foreign bool
	Alive   bool
	// Ended says that a call to TerminateInstances ended it, and Reclaimed that EC2 takes it back.
	Ended, Reclaimed bool
	BadImage         bool
}

// lag is how far behind the store a controller's view may be.
const lag = 30 * time.Second

// Observer follows one cluster.
type Observer struct {
	config Config

	mu         sync.Mutex
	violations map[Promise][]string
	confirmed  map[string]int
	leader     string

	claims    map[string]*claim
	pools     map[string]*pool
	classes   map[string]*class
	revisions map[string]*revision
	nodes     map[string]*corev1.Node
	pods      map[string]*corev1.Pod
	// declared holds, by pool, each declaration and when it ceased to be the current one.
	declared map[string][]declaration
	// unready holds when each Node was last not Ready.
	unready   map[string]time.Time
	machines  map[string]*machine
	histories map[string]*history
	// shown holds the bad images that have shown their faults.
	shown sets.Set[trial]
}

// Start observes until ctx ends.
func Start(ctx context.Context, config Config) (*Observer, error) {
	o := &Observer{
		config: config, violations: map[Promise][]string{}, confirmed: map[string]int{},
		claims: map[string]*claim{}, pools: map[string]*pool{}, classes: map[string]*class{},
		nodes: map[string]*corev1.Node{}, pods: map[string]*corev1.Pod{},
		declared: map[string][]declaration{}, unready: map[string]time.Time{}, machines: map[string]*machine{},
		revisions: map[string]*revision{}, histories: map[string]*history{}, shown: sets.New[trial](),
	}
	for app := range config.Workloads {
		o.histories[app] = &history{readyAt: map[types.UID]time.Time{}}
	}
	if err := o.followStore(ctx); err != nil {
		return nil, err
	}
	go o.followAccount(ctx)
	return o, nil
}

func (o *Observer) violate(broken Promise, format string, args ...any) {
	o.violations[broken] = append(o.violations[broken], time.Now().Format(time.TimeOnly)+" "+fmt.Sprintf(format, args...))
}

// Violations returns what has broken each promise so far.
func (o *Observer) Violations() map[Promise][]string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.violations)
}

// Confirmed counts what was found true: departures by reason, handovers by workload, and failures of bad images.
func (o *Observer) Confirmed() map[string]int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.confirmed)
}

// Leader returns the holder of the controller's Lease.
func (o *Observer) Leader() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.leader
}

// declaration is what decides whether a node has drifted.
type declaration struct {
	image string
	zones []string
	until time.Time
}

func (d *declaration) admits(i *Instance) bool {
	return i.Image == d.image && (d.zones == nil || slices.Contains(d.zones, i.Zone))
}

func (o *Observer) redeclare(now time.Time) {
	for name, p := range o.pools {
		next, all := declaration{zones: p.zones()}, o.declared[name]
		if c := o.classes[p.Spec.Template.Spec.NodeClassRef.Name]; c != nil {
			next.image = c.Spec.AMISelectorTerms[0].ID
		}
		if len(all) > 0 {
			last := &all[len(all)-1]
			if last.image == next.image && slices.Equal(last.zones, next.zones) {
				continue
			}
			last.until = now
		}
		o.declared[name] = append(all, next)
	}
}
