// Package awssim is a simulated AWS account behind one http.Handler. It speaks
// the wire protocols of EC2, IAM, STS, SSM, SQS, Pricing and EKS, so that an
// unchanged SDK reaches it through AWS_ENDPOINT_URL, and it misbehaves as AWS
// does: on request, and repeatably from a seed.
//
// It knows nothing of Kubernetes. The sandbox watches its instances and plays their kubelets.
//
// Start with Cloud.handle in server.go, which takes every call through faults, throttling and dispatch.
// A launch goes from fleet.go through pool.go and prototype.go to launch.go. Exported methods
// are a test's controls, and take the lock; unexported ones expect the caller to hold it.
package awssim

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
)

// Cloud is one account in one region. Its methods are safe for concurrent use.
type Cloud struct {
	account string
	// other is the account behind OtherAccessKey.
	other func() *Cloud

	mu  sync.Mutex
	cfg Config
	// now is the time of the operation that holds mu.
	now    time.Time
	random *rand.Rand
	// timers have not fired yet, and are sorted earliest first.
	timers   []timer
	watchers []chan struct{}

	calls   []Call
	counts  map[string]int
	buckets map[string]*rate.Limiter
	// pages numbers the page tokens, to make each one unique.
	pages int
	// edits counts possible changes by exported methods, and activity those by API calls and timers. See AnswerVersion.
	edits, activity uint64

	// The account's resources, by ID or else by name.
	catalog    *typeCatalog
	spotPrices map[string]float64
	images     map[string]*Image
	releases   []Release
	params     map[string]string

	subnets      map[string]*Subnet
	addresses    map[string]bool
	groups       map[string]*securityGroup
	placements   map[string]*placementGroup
	reservations map[string]*Reservation
	// roles says of each role whether it may join the cluster.
	roles    map[string]bool
	profiles map[string]*InstanceProfile

	templates map[string]*LaunchTemplate
	// fleets are kept by client token.
	fleets    map[string]*fleet
	instances map[string]*Instance
	launched  int
	// attachments holds the tags of volumes and network interfaces.
	attachments map[string]map[string]string

	queue []*message
	// arrival is closed and replaced when the queue may have something to receive.
	arrival chan struct{}

	// The faults and limits in force.
	policy       []statement
	faults       []*Fault
	shortages    []*Shortage
	bootFailures []*BootFailure
	quotas       []*Quota
	failedZones  []string
	// withdrawn holds patterns of the offerings that are not sold, such as "m5.* us-east-1a".
	withdrawn []string
}

// timer is a change that is due at a set time, such as the end of an instance's boot.
type timer struct {
	at time.Time
	do func()
}

// New returns an account with a cluster, a network, a node role, a queue and images, and no instances.
func New(cfg Config) (*Cloud, error) {
	cfg.Version = cmp.Or(cfg.Version, "1.37")
	cfg.ServiceCIDR = cmp.Or(cfg.ServiceCIDR, "10.100.0.0/16")
	if cfg.Clock == nil {
		cfg.Clock = clock.RealClock{}
	}
	if _, err := parseMinor(cfg.Version); err != nil {
		return nil, err
	}
	if _, err := netip.ParsePrefix(cfg.ServiceCIDR); err != nil {
		return nil, fmt.Errorf("service CIDR: %w", err)
	}
	c := newAccount(Account, cfg)
	c.other = sync.OnceValue(func() *Cloud { return newAccount(OtherAccount, cfg) })
	return c, nil
}

func newAccount(account string, cfg Config) *Cloud {
	c := &Cloud{
		account: account,
		cfg:     cfg,
		now:     cfg.Clock.Now(),
		random:  rand.New(rand.NewPCG(cfg.Seed, hash(account))),
		counts:  map[string]int{},
		buckets: map[string]*rate.Limiter{},

		catalog:      newTypeCatalog(cfg.InstanceTypes),
		spotPrices:   map[string]float64{},
		images:       map[string]*Image{},
		params:       map[string]string{},
		subnets:      map[string]*Subnet{},
		addresses:    map[string]bool{},
		groups:       map[string]*securityGroup{},
		placements:   map[string]*placementGroup{},
		reservations: map[string]*Reservation{},
		roles:        map[string]bool{},
		profiles:     map[string]*InstanceProfile{},
		templates:    map[string]*LaunchTemplate{},
		fleets:       map[string]*fleet{},
		instances:    map[string]*Instance{},
		attachments:  map[string]map[string]string{},
		arrival:      make(chan struct{}),
	}
	c.seedNetwork()
	c.seedIAM()
	c.seedImages()
	return c
}

// Behave changes how AWS behaves from now on.
func (c *Cloud) Behave(change func(*Behavior)) {
	defer c.lock()()
	change(&c.cfg.Behavior)
}

// SetVersion upgrades the cluster, as EKS reports it, to a minor version such as 1.38.
func (c *Cloud) SetVersion(version string) error {
	if _, err := parseMinor(version); err != nil {
		return err
	}
	defer c.lock()()
	c.cfg.Version = version
	return nil
}

// Watch returns a channel that receives after any instance appears or changes
// state. Notices are merged while the receiver is busy.
func (c *Cloud) Watch() (changed <-chan struct{}, stop func()) {
	defer c.lock()()
	ch := make(chan struct{}, 1)
	return ch, register(c, &c.watchers, ch)
}

func (c *Cloud) notify() {
	for _, ch := range c.watchers {
		select {
		case ch <- struct{}{}:
		default:
		}
	}
}

// lock takes the lock for a caller that may change anything, and so changes AnswerVersion.
func (c *Cloud) lock() (unlock func()) {
	unlock = c.lockAndAdvance()
	c.edits++
	return unlock
}

// lockAndAdvance takes the lock and fires the timers that are due, each with c.now set to its own time.
func (c *Cloud) lockAndAdvance() (unlock func()) {
	c.mu.Lock()
	now := c.cfg.Clock.Now()
	for len(c.timers) > 0 && !c.timers[0].at.After(now) {
		next := c.timers[0]
		c.timers = c.timers[1:]
		c.now = next.at
		c.activity++
		next.do()
	}
	c.now = now
	return c.mu.Unlock
}

// after runs do under the lock once d has passed, or at once if d is zero.
func (c *Cloud) after(d time.Duration, do func()) {
	if d <= 0 {
		do()
		return
	}
	at := c.now.Add(d)
	i := len(c.timers)
	for i > 0 && c.timers[i-1].at.After(at) {
		i--
	}
	c.timers = slices.Insert(c.timers, i, timer{at: at, do: do})
	// A fake clock calls back while holding its own lock, hence the goroutine.
	c.cfg.Clock.AfterFunc(at.Sub(c.cfg.Clock.Now()), func() { go func() { c.lockAndAdvance()() }() })
}

// register appends an item to a list, and returns a function that takes the lock and removes it again.
func register[T comparable](c *Cloud, list *[]T, item T) (remove func()) {
	*list = append(*list, item)
	return func() {
		defer c.lock()()
		*list = slices.DeleteFunc(*list, func(other T) bool { return other == item })
	}
}

func (c *Cloud) newID(prefix string) string {
	return fmt.Sprintf("%s-0%016x", prefix, c.random.Uint64())
}

// fixedID is the same in every sandbox, so that examples can name it.
func fixedID(prefix, name string) string { return fmt.Sprintf("%s-0%016x", prefix, hash(name)) }

// hash passes FNV through a random generator, because FNV alone gives similar names similar values.
func hash(s string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(s))
	return rand.NewPCG(h.Sum64(), h.Sum64()).Uint64()
}
