package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/karpenter"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/cli/migrate/suspend"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// origin stands for a file name in findings.
const origin = "cluster"

// Plan is what a migration would do. It can be carried out only if Findings has no error.
type Plan struct {
	// Create names Tenon's objects that do not exist yet, as kind/name.
	Create   []string        `json:"create"`
	Pools    []PoolPlan      `json:"pools"`
	Findings source.Findings `json:"findings"`

	declarations []*source.Declaration
}

// PoolPlan is what is left to do in one of Karpenter's pools.
type PoolPlan struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
	Pods  int    `json:"pods"`
	// Moved counts the nodes that earlier runs have moved.
	Moved int32 `json:"moved"`
	// Waves holds how many nodes have moved in all after each wave.
	Waves []int32 `json:"waves"`
	// Holds says what keeps the pool, or some of its nodes, at present.
	Holds []string `json:"holds,omitempty"`
}

// Prepare plans the migration of the named pools of Karpenter's, or of all. It writes nothing.
func Prepare(ctx context.Context, c client.Client, names []string, now time.Time) (*Plan, error) {
	pools, err := karpenterPools(ctx, c, names)
	if err != nil {
		return nil, err
	}
	s, err := state.ReadCluster(ctx, c)
	if err != nil {
		return nil, err
	}
	plan := &Plan{}
	unconverted := slices.DeleteFunc(slices.Clone(pools), func(o object) bool { return s.Pool(o.GetName()) != nil })
	files, err := plan.convert(ctx, c, unconverted)
	if err != nil || plan.Findings.Count(source.Error) > 0 {
		return plan, err
	}
	for _, pool := range files.Pools {
		s.Pools = append(s.Pools, &cluster.Pool{NodePool: pool})
	}
	claims, err := listClaims(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, pool := range pools {
		r, err := loadRecord(ctx, c, pool.GetName())
		if err != nil {
			return nil, err
		}
		plan.Pools = append(plan.Pools, planPool(s, claims, pool.GetName(), r.Value, now))
	}
	return plan, nil
}

func karpenterPools(ctx context.Context, c client.Client, names []string) ([]object, error) {
	pools, err := manifest.List(ctx, c, karpenter.Group, v1.KindNodePool)
	if err != nil {
		return nil, err
	}
	if len(pools) == 0 {
		return nil, errors.New("the cluster has no NodePool of Karpenter's; migrating needs Karpenter 0.34 or later, and 'tenon convert' reads older Provisioners")
	}
	for _, name := range names {
		if !slices.ContainsFunc(pools, func(o object) bool { return o.GetName() == name }) {
			return nil, fmt.Errorf("there is no NodePool %q of Karpenter's; 'kubectl get nodepools.karpenter.sh' lists them", name)
		}
	}
	return slices.DeleteFunc(pools, func(o object) bool { return len(names) > 0 && !slices.Contains(names, o.GetName()) }), nil
}

// convert plans the objects that the pools need.
func (p *Plan) convert(ctx context.Context, c client.Client, pools []object) (*manifest.Files, error) {
	if len(pools) == 0 {
		return &manifest.Files{}, nil
	}
	documents, err := p.documentsOf(ctx, c, pools)
	if err != nil {
		return nil, err
	}
	files := manifest.FromDocuments(ctx, documents, manifest.Options{Karpenter: karpenter.Options{BesideKarpenter: true}})
	p.Findings = append(p.Findings, files.Findings...)
	for _, d := range files.Declarations {
		if err := p.planCreation(ctx, c, d); err != nil {
			return nil, err
		}
	}
	for i := range p.Findings {
		p.Findings[i].Line = 0
	}
	return files, nil
}

// documentsOf returns the pools as they were before any migration, with what they need of the cluster's other objects.
func (p *Plan) documentsOf(ctx context.Context, c client.Client, pools []object) ([]*source.Document, error) {
	contents, err := manifest.ReadCluster(ctx, c)
	if err != nil {
		return nil, err
	}
	p.Findings = append(p.Findings, contents.Findings...)
	all := contents.Documents
	var documents []*source.Document
	names, classes := sets.New[string](), sets.New[string]()
	for i := range pools {
		pool := &pools[i]
		if err := suspend.Undo(pool); err != nil {
			return nil, err
		}
		parsed, err := source.FromObject(origin, pool.Object)
		if err != nil {
			return nil, err
		}
		class, _, _ := unstructured.NestedString(pool.Object, "spec", "template", "spec", "nodeClassRef", "name")
		documents = append(documents, parsed...)
		names.Insert(pool.GetName())
		classes.Insert(class)
	}
	partial := slices.ContainsFunc(all, func(d *source.Document) bool { return d.Kind == v1.KindNodePool && !names.Has(d.Name) })
	for _, d := range all {
		switch {
		case d.Group == v1.Group:
			// These are listed where all of Karpenter's objects are being deleted.
		case d.Kind == "CapacityBuffer" && partial:
			p.warn(d.Kind+"/"+d.Name, "it is carried over only when all pools are converted at once; set spec.headroom in Tenon's pool")
		case d.Kind == v1.KindEC2NodeClass && classes.Has(d.Name), d.Kind == "NodeOverlay", d.Kind == "CapacityBuffer", !karpenter.Converts(d):
			documents = append(documents, d)
		}
	}
	return documents, nil
}

func (p *Plan) warn(about, message string) {
	p.Findings = append(p.Findings, source.Finding{Severity: source.Warning, File: origin, Object: about, Message: message})
}

// planCreation plans to create an object, unless Tenon has one of that name.
func (p *Plan) planCreation(ctx context.Context, c client.Client, d *source.Declaration) error {
	existing, err := manifest.List(ctx, c, v1.Group, d.Kind)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(existing, func(o object) bool { return o.GetName() == d.Name })
	if i < 0 {
		p.declarations = append(p.declarations, d)
		p.Create = append(p.Create, d.Kind+"/"+d.Name)
		return nil
	}
	kind, err := schema.Load(d.Kind)
	if err == nil && !kind.Spec.Equivalent(d.Spec, existing[i].Object["spec"]) {
		p.warn(d.Kind+"/"+d.Name, "Tenon's exists and differs from what Karpenter's objects convert to; it is used as it is")
	}
	return err
}

func planPool(s *cluster.Snapshot, claims []Claim, name string, progress Progress, now time.Time) PoolPlan {
	merged := mergeKarpenterNodes(s, claims, map[string]Progress{name: progress})
	pool := s.Pool(name)
	nodes, _ := splitByOwner(merged, name)
	r := &progress.Rollout
	plan := PoolPlan{Name: name, Nodes: len(nodes), Moved: r.Done, Waves: rollout.Waves(&pool.Spec.Rollout, r.Waves[:r.Wave], int(r.Done)+len(nodes))}
	if r.Failure != nil {
		plan.Holds = append(plan.Holds, "the last run failed, and is judged again: "+r.Failure.Message)
	}
	if restriction := disruption.Restriction(pool.NodePool, s.Settings, v1.ReasonDrifted, now); restriction != nil {
		plan.Holds = append(plan.Holds, restriction.Message)
	}
	inspector := disruption.NewInspector(merged, now)
	for _, n := range nodes {
		plan.Pods += len(n.MovablePods())
		if blocker := inspector.Blocker(n, v1.ReasonDrifted); blocker != nil {
			plan.Holds = append(plan.Holds, fmt.Sprintf("node %s: %s", n.Name(), blocker.Message))
		}
	}
	return plan
}
