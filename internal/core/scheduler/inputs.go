package scheduler

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	featuretypes "k8s.io/component-helpers/nodedeclaredfeatures/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/volume"
)

// inputs are the snapshot and what is worked out from it alone.
type inputs struct {
	snapshot    *cluster.Snapshot
	now         time.Time
	version     *version.Version
	failedMoves cluster.FailedMoves
	// volumes and daemons are built on first need.
	volumes func() *volume.Index
	daemons func() []daemon

	pools      []*offering.Pool
	poolByName map[string]*offering.Pool
	// templates are those that can launch, in the order of compareTemplates.
	templates []*offering.Template
}

func newInputs(snapshot *cluster.Snapshot, now time.Time) *inputs {
	in := &inputs{
		snapshot: snapshot, now: now, version: controlPlaneVersion(snapshot.KubernetesVersion),
		failedMoves: snapshot.FailedMoves(), poolByName: map[string]*offering.Pool{},
	}
	in.volumes = sync.OnceValue(func() *volume.Index { return volume.NewIndex(snapshot) })
	in.daemons = sync.OnceValue(func() []daemon { return findDaemons(in) })
	overhead := &offering.Overhead{
		Allocatable: func(it *catalog.InstanceType) cluster.Resources { return in.volumes().NewNodeAllocatable(it) },
		Daemons:     func(t *offering.Target) []offering.Daemon { return daemonsAt(t, in.daemons()) },
	}
	for _, declared := range snapshot.Pools {
		p := offering.NewPool(declared, v1.AvoidedZones(declared.NodePool, snapshot.Settings, now), overhead)
		in.pools = append(in.pools, p)
		in.poolByName[p.Name] = p
		if !p.Closing() && p.BackedOff == "" {
			in.templates = append(in.templates, p.Templates...)
		}
	}
	slices.SortStableFunc(in.templates, compareTemplates)
	return in
}

// compareTemplates puts pools of higher weight first, and then a pool's preferred revision. Between equals, price decides.
func compareTemplates(a, b *offering.Template) int {
	return cmp.Or(cmp.Compare(b.Pool.Spec.Weight, a.Pool.Spec.Weight), cmp.Compare(a.Rank, b.Rank))
}

// controlPlaneVersion parses the version. One that is not known is taken to be the first that has declared features.
func controlPlaneVersion(text string) *version.Version {
	if v, err := version.ParseGeneric(text); err == nil {
		return v
	}
	return version.MajorMinor(1, 35)
}

// featuresNeeded returns the declared features without which kube-scheduler keeps a pod off a node.
func (in *inputs) featuresNeeded(p *cluster.Pod) []string {
	framework := nodedeclaredfeatures.DefaultFramework
	set, err := framework.InferForPodScheduling(&featuretypes.PodInfo{Spec: &p.Spec, Status: &p.Status}, in.version)
	if err != nil || set.IsEmpty() { // It fails only without a version.
		return nil
	}
	names, _ := framework.Unmap(set) // The set is the framework's own.
	return names
}

// requestsOf returns the pod's requests with its volume attachments.
func (in *inputs) requestsOf(p *cluster.Pod) cluster.Resources {
	if len(p.VolumeClaims) == 0 {
		return p.Requests
	}
	return in.volumes().Requests(p)
}

// anyPoolPasses reports whether some pool has nodes that meet the pod's own demands on labels and taints, and the selectors too.
func (in *inputs) anyPoolPasses(p *cluster.Pod, selectors []filter.Selector) bool {
	spec := filterSpecOf(p, selectors, nil)
	spec.Ports = nil // Only labels and taints are in question.
	c := filter.New(spec)
	for _, t := range in.templates {
		for _, target := range c.Targets(t, nil) {
			if !c.Purchasable(target).And(target.Viable).Empty() {
				return true
			}
		}
	}
	return false
}
