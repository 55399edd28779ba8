package previews_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

const (
	// The preview's settled cost must be within costTolerance of the real one, in all but one of every editsPerMiss edits.
	costTolerance = 0.05
	editsPerMiss  = 20
)

var (
	seeds = flag.Uint64("seeds", 10, "how many edits to generate")
	from  = flag.Uint64("from", 1, "the first seed")
)

// comparison is a preview beside what then happened.
type comparison struct {
	told    []string
	preview preview.Result
	// wrong says how the nodes differed from the preview.
	wrong []string
	cost  float64
	nodes int
}

func (c *comparison) costIsClose() bool {
	settled := c.preview.Total.CostPerHourSettled
	// The preview rounds to a hundredth of a cent.
	return settled != nil && math.Abs(*settled-c.cost) <= costTolerance*c.cost+0.001
}

func (c *comparison) String() string {
	return fmt.Sprintf("%s\n%sThe fleet settled at %d nodes and $%.4f/h.\n%s", strings.Join(c.told, "\n"), c.preview.Text(), c.nodes, c.cost, strings.Join(c.wrong, "\n"))
}

func TestSeededEditsDoWhatTheirPreviewsSay(t *testing.T) {
	var wrongNodes, wrongCost []uint64
	var replacing, consolidating, hanging int
	for seed := *from; seed < *from+*seeds; seed++ {
		var result comparison
		sim.Run(t, seed, func(c *sim.Cluster) { result = play(c) })
		if len(result.wrong) > 0 {
			wrongNodes = append(wrongNodes, seed)
		}
		if !result.costIsClose() {
			wrongCost = append(wrongCost, seed)
		}
		if len(result.wrong) > 0 || !result.costIsClose() || *seeds == 1 {
			t.Logf("Seed %d:\n%s", seed, &result)
		}
		for count, has := range map[*int]func(preview.Pool) bool{
			&replacing:     func(p preview.Pool) bool { return len(p.ReplacedNodes) > 0 },
			&consolidating: func(p preview.Pool) bool { return len(p.ConsolidatedNodes) > 0 },
			&hanging:       func(p preview.Pool) bool { return len(p.Hangs) > 0 },
		} {
			if slices.ContainsFunc(result.preview.Pools, has) {
				*count++
			}
		}
	}
	t.Logf("Of %d previews, %d replace nodes, %d set off consolidation and %d hang.", *seeds, replacing, consolidating, hanging)
	t.Logf("The nodes differ in %d: %v", len(wrongNodes), wrongNodes)
	t.Logf("The settled cost is off by more than 5%% in %d: %v", len(wrongCost), wrongCost)
	assert.Empty(t, wrongNodes, "the nodes replaced are not those named; replay one with -from SEED -seeds 1 -timeline")
	assert.LessOrEqual(t, uint64(len(wrongCost)), (*seeds+editsPerMiss-1)/editsPerMiss, "too many settled costs are off")
}

func play(c *sim.Cluster) comparison {
	s := &scenario{Cluster: c}
	s.build()
	a := beginApply(c)
	nodes := followNodes(c)
	for range pick(s, 1, 1, 1, 2, 2, 3) {
		s.edit(a)
	}
	result := comparison{preview: a.preview()}
	if !rest(c) {
		result.wrong = append(result.wrong, "the fleet does not rest")
	}
	result.told = s.told
	result.wrong = append(result.wrong, nodes.differencesFrom(result.preview)...)
	result.cost = costOf(c)
	result.nodes = len(c.Claims(""))
	return result
}

// fates records what becomes of the nodes that a preview could name: those that exist and are not leaving.
type fates struct {
	*sim.Cluster
	// claims is by the name that the preview has for the node.
	claims map[string]*v1.NodeClaim
	// leftFor holds each claim's last reason to leave, and drifted the claims that were last reported to need replacing.
	leftFor map[string]v1.DisruptionReason
	drifted map[string]bool
}

func followNodes(c *sim.Cluster) *fates {
	f := &fates{Cluster: c, claims: map[string]*v1.NodeClaim{}, leftFor: map[string]v1.DisruptionReason{}, drifted: map[string]bool{}}
	for _, claim := range c.Claims("") {
		if claim.Leaving() {
			continue
		}
		name := claim.Name
		if claim.Status.NodeName != "" {
			name = claim.Status.NodeName
		}
		f.claims[name] = claim
		f.drifted[claim.Name] = needsReplacing(claim)
	}
	c.Store.Watch(func(change apiserver.Change) {
		if claim, ok := change.New.(*v1.NodeClaim); ok {
			f.drifted[claim.Name] = needsReplacing(claim)
			if d := claim.Status.Departure; d != nil {
				f.leftFor[claim.Name] = d.Reason
			}
		}
	})
	return f
}

func (f *fates) exists(node string) bool {
	return sim.Get[*v1.NodeClaim](f.Cluster, f.claims[node].Name) != nil
}

func needsReplacing(claim *v1.NodeClaim) bool {
	return drift.Report(claim.Status.Drift).Action() == v1.DriftReplace
}

// differencesFrom checks the pools that the change edits. A named node must be gone, unless the preview says that it is held.
// Any other must not have drifted, and must not have left but by consolidation.
func (f *fates) differencesFrom(result preview.Result) (wrong []string) {
	for _, name := range sets.List(sets.KeySet(f.claims)) {
		claim := f.claims[name]
		p := result.Pool(claim.Spec.NodePool)
		reason := f.leftFor[claim.Name]
		if p == nil || p.Action == preview.None {
			// A rollout that was under way in such a pool is not the change's.
			if f.drifted[claim.Name] && !needsReplacing(claim) {
				wrong = append(wrong, name+" drifted in a pool that the preview leaves alone")
			}
			continue
		}
		if p.Action == preview.Delete || p.Action == preview.Replace {
			continue
		}
		named, held := slices.Contains(p.ReplacedNodes, name), slices.Contains(p.HeldNodes, name)
		gone := !f.exists(name)
		mustGo := f.drifted[claim.Name] || reason == v1.ReasonDrifted
		// A pool that could launch nothing replaces no node, not even one that has drifted.
		untouched := len(p.Hangs) > 0 && !gone
		switch {
		case !named && mustGo && !untouched:
			wrong = append(wrong, name+" was not named, and drifted or left as "+string(reason))
		case named && !mustGo && !gone:
			wrong = append(wrong, name+" was named, and has not drifted")
		case named && !held && !gone:
			wrong = append(wrong, name+" was named, and is still there")
		case held && gone && reason == v1.ReasonDrifted:
			wrong = append(wrong, name+" was said to be held, and was replaced for drift")
		}
	}
	for i := range result.Pools {
		if p := &result.Pools[i]; p.Action == preview.Delete || p.Action == preview.Replace {
			wrong = append(wrong, f.differencesInDeletion(p)...)
		} else if len(p.HeldNodes) > 0 && !slices.ContainsFunc(p.HeldNodes, f.exists) {
			wrong = append(wrong, "all held nodes of pool "+p.Name+" are gone")
		}
	}
	return wrong
}

// differencesInDeletion checks that a deletion hangs if and only if the preview says so. Which
// nodes then stay is left open, since the first ones drained use up a PodDisruptionBudget for the others.
func (f *fates) differencesInDeletion(p *preview.Pool) []string {
	pool := f.Pool(p.Name)
	hangs := pool != nil && pool.DeletionTimestamp != nil
	if hangs != (len(p.Hangs) > 0) {
		return []string{fmt.Sprintf("that the deletion of pool %s hangs is %t", p.Name, hangs)}
	}
	return nil
}
