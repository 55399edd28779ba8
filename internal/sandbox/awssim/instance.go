package awssim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// State is where an instance is in its life.
type State string

// The states of an instance.
const (
	Pending      State = "pending"
	Running      State = "running"
	ShuttingDown State = "shutting-down"
	Terminated   State = "terminated"
	Stopping     State = "stopping"
	Stopped      State = "stopped"
)

// Instance is the actual state of one instance. EC2's replies may lag behind it.
type Instance struct {
	ID    string
	Type  string
	Shape *catalog.Shape
	Image Image
	State State
	// StateReason is a code such as Client.UserInitiatedShutdown, once the instance is on its way out.
	StateReason string
	LaunchedAt  time.Time
	Tags        map[string]string

	Zone, ZoneID   string
	SubnetID       string
	SecurityGroups []string
	InterfaceID    string
	PrivateIP      string
	// IPv6 is set if the launch asked for an address.
	IPv6           string
	PrivateDNSName string
	PublicIP       bool
	EFAInterfaces  int

	// UserData is decoded from base64, and still compressed if it was sent so.
	UserData []byte
	// Disks are the image's, overlaid with those of the launch.
	Disks []Disk
	// MetadataOptions has the launch's settings by their API names, such as HttpTokens.
	MetadataOptions map[string]string
	// Profile is the instance profile's name, and Role the role that it held at launch.
	Profile, Role string
	// MayJoin says that Role has an access entry in the cluster. Without one an instance runs and never registers.
	MayJoin bool

	Spot           bool
	ReservationID  string
	Tenancy        string
	PlacementGroup string
	// Partition is set in a partition placement group.
	Partition int
	// Protected instances refuse TerminateInstances.
	Protected bool

	FleetID, ClientToken string
	TemplateID           string
	// FleetContext is the context that CreateFleet was given.
	FleetContext string

	template *params
	// serial is the position in the order of launches.
	serial             int
	profileARN         string
	market             string
	avoidsReservations bool
	visibleAt, endedAt time.Time
}

// Disk is an EBS volume.
type Disk struct {
	VolumeID string
	Device   string
	SizeGiB  int64
	Type     string
	// Retained volumes outlive their instance.
	Retained bool
}

// Alive says whether the instance is pending or running.
func (i *Instance) Alive() bool { return i.State == Pending || i.State == Running }

// LaunchedWith reads a field of the launch template's data by its path in the
// request, such as "Monitoring.Enabled" or "BlockDeviceMapping.1.Ebs.Iops".
func (i *Instance) LaunchedWith(path string) string {
	return i.template.str(strings.Split(path, ".")...)
}

// Instances lists the instances that are not terminated, oldest first.
func (c *Cloud) Instances() []Instance {
	return slices.DeleteFunc(c.AllInstances(), func(i Instance) bool { return i.State == Terminated })
}

// AllInstances also lists those that were terminated in the last hour.
func (c *Cloud) AllInstances() []Instance {
	defer c.lockAndAdvance()()
	return each(c.instancesInOrder(), (*Instance).snapshot)
}

// Instance returns one instance, until an hour after it was terminated.
func (c *Cloud) Instance(id string) (Instance, bool) {
	defer c.lock()()
	i, ok := c.instances[id]
	if !ok {
		return Instance{}, false
	}
	return i.snapshot(), true
}

// Launched counts the instances that were ever launched.
func (c *Cloud) Launched() int {
	defer c.lock()()
	return c.launched
}

// Terminate ends an instance, as a person in the console would.
func (c *Cloud) Terminate(id string) error {
	return c.withInstance(id, func(i *Instance) { c.terminate(i, "Client.UserInitiatedShutdown") })
}

// Stop stops an instance, as a person in the console would.
func (c *Cloud) Stop(id string) error {
	return c.withInstance(id, func(i *Instance) { c.stop(i, "Client.UserInitiatedShutdown") })
}

// EditInstance changes an instance's tags, security groups or protection, as outside tooling would.
func (c *Cloud) EditInstance(id string, edit func(*Instance)) error {
	return c.withInstance(id, func(i *Instance) {
		edited := i.snapshot()
		edit(&edited)
		i.Tags = edited.Tags
		i.SecurityGroups = edited.SecurityGroups
		i.Protected = edited.Protected
	})
}

func (c *Cloud) withInstance(id string, do func(*Instance)) error {
	defer c.lock()()
	i, ok := c.instances[id]
	if !ok {
		return fmt.Errorf("there is no instance %q", id)
	}
	do(i)
	return nil
}

// snapshot copies the fields that can change after the launch.
func (i *Instance) snapshot() Instance {
	s := *i
	s.Tags = maps.Clone(i.Tags)
	s.SecurityGroups = slices.Clone(i.SecurityGroups)
	return s
}

func (c *Cloud) instancesInOrder() []*Instance {
	return slices.SortedFunc(maps.Values(c.instances), func(a, b *Instance) int { return a.serial - b.serial })
}

func (c *Cloud) terminate(i *Instance, reason string) {
	if i.State == ShuttingDown || i.State == Terminated {
		return
	}
	i.StateReason = reason
	c.transition(i, ShuttingDown, c.cfg.Behavior.StopTime, Terminated)
}

func (c *Cloud) stop(i *Instance, reason string) {
	if i.Alive() {
		i.StateReason = reason
		c.transition(i, Stopping, c.cfg.Behavior.StopTime, Stopped)
	}
}

// transition holds an instance in one state for a while, and then moves it on unless something else has.
func (c *Cloud) transition(i *Instance, through State, d time.Duration, to State) {
	c.setState(i, through)
	c.after(d, func() {
		if i.State == through {
			c.setState(i, to)
		}
	})
}

func (c *Cloud) setState(i *Instance, s State) {
	i.State = s
	if s == Terminated {
		c.release(i)
	}
	c.emitState(i)
	c.notify()
}
