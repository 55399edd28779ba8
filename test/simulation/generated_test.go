package simulation_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	diff "github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tenon-sh/tenon/test/simulation/observer"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	// batchSize is how many seeds one process runs. Few enough keep all cores busy to the end.
	batchSize = 25
	// examples is how many seeds are listed for each broken rule, of which the first is told in full.
	examples = 12
)

var (
	seeds      = flag.Uint64("seeds", 200, "how many clusters to generate")
	from       = flag.Uint64("from", 1, "the first seed")
	seed       = flag.Uint64("seed", 0, "replay this seed alone, and print its timeline")
	reportFile = flag.String("report", "", "run the seeds in this process, and write their outcomes to this file")
)

// outcome is what came of one seed.
type outcome struct {
	Test       string
	Seed       uint64
	Scenario   []string
	Violations []observer.Violation
	Misled     bool
}

// generator plays the scenario of a cluster's seed.
type generator func(*sim.Cluster) *scenario

func TestGeneratedClusters(t *testing.T) { runSeeds(t, play, *seeds) }

// There are far fewer kinds of these, so a quarter of the seeds will do.
func TestGeneratedLies(t *testing.T) { runSeeds(t, playLies, *seeds/4) }

func runSeeds(t *testing.T, play generator, count uint64) {
	switch {
	case *seed != 0:
		sim.Run(t, *seed, func(c *sim.Cluster) {
			o := outcomeOf(t, play, *seed, c)
			c.T.Logf("Timeline:\n%s\nAt the end:\n%s\n%s", c.Timeline(), c.Summary(), o)
			if len(o.Violations) > 0 {
				t.Fail()
			}
		})
	case *reportFile != "":
		runBatch(t, play)
	default:
		summarize(t, runInProcesses(t, count))
	}
}

// These lie beyond the seeds that are run by default.
func TestRareGeneratedClusters(t *testing.T) {
	replaySeeds(t, play, map[string]uint64{
		"successors fail seconds apart":                            278,
		"an image is reverted after a wave":                        296,
		"a deleted pool's pods lose their room":                    499,
		"a reclaim leaves a gap in a StatefulSet":                  616,
		"a sick pod recovers during a drain":                       682,
		"a successor ends with a reclaimed node":                   1837,
		"a reclaimed pod takes the replacement's room":             1391,
		"a bad image comes in through an unused pool":              2445,
		"every new pod fails after a reclaim":                      2603,
		"a first image that seems broken is changed for a bad one": 3671,
		"two nodes of a deleted pool count on the same room":       3859,
		"Jobs come and go on a blocked node":                       4196,
		"a StatefulSet is scaled down during a move":               4510,
		"a canary starts as its image fails elsewhere":             4993,
		"a repacking would rebuild some of its nodes":              5284,
		"a control is launched from a revision that seemed broken": 6733,
		"replacements go to other pods than planned":               6491,
		"a restart loses how a Job used to end":                    7467,
		"an image is corrected after a wave":                       7527,
		"a pod lands on a canary that is still starting":           7967,
		"a Job first succeeds in the middle of a wave":             9412,
		"a pool at its limit has no room for a control":            699,
		"a slow pod starts again after an outage":                  2162,
		"a held rollout's budget opens and closes":                 4028,
		"there is room for a control and no other pod":             4328,
		"an outage begins on a node that is released":              5390,
		"an outage begins just before the pods move":               471,
		"a Job's outage begins as it reaches new nodes":            575,
		"a Job fails on old nodes and then on new ones":            1022,
		"a failed pod lands on another pool's bad canary":          1064,
	})
}

func TestRareGeneratedLies(t *testing.T) {
	replaySeeds(t, playLies, map[string]uint64{
		"nodes hold half of their pods, and refuse those too":    470,
		"nodes hold half of their pods, and have a taint":        953,
		"a family refuses pods twice, which then run on another": 656,
		"nodes are judged in another order than they joined":     907,
		"a replacement is too small, and the next is refused":    956,
	})
}

func replaySeeds(t *testing.T, play generator, named map[string]uint64) {
	for name, seed := range named {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, seed, func(c *sim.Cluster) {
				o := outcomeOf(t, play, seed, c)
				require.Empty(c.T, o.Violations)
				require.False(c.T, o.Misled, "a good change failed")
			})
		})
	}
}

// A difference here most often comes from a reconciler that writes in the order of a map.
func TestAGeneratedClusterReplaysExactly(t *testing.T) {
	const replayed = 12
	for seed := *from; seed < *from+replayed; seed++ {
		var timelines [2][]string
		for i := range timelines {
			sim.Run(t, seed, func(c *sim.Cluster) { timelines[i] = strings.Split(play(c).Timeline(), "\n") })
		}
		require.Empty(t, diff.Diff(timelines[0], timelines[1]), "seed %d", seed)
	}
}

func outcomeOf(t *testing.T, play generator, seed uint64, c *sim.Cluster) outcome {
	s := play(c)
	return outcome{t.Name(), seed, s.told, s.observer.Violations(), s.observer.Misled()}
}

func runBatch(t *testing.T, play generator) {
	var outcomes []outcome
	for seed := *from; seed < *from+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(one *testing.T) {
			sim.Run(one, seed, func(c *sim.Cluster) { outcomes = append(outcomes, outcomeOf(t, play, seed, c)) })
		})
	}
	data, err := json.Marshal(outcomes)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(*reportFile, data, 0o600))
}

// runInProcesses starts this test again for each batch of seeds, since one process runs one simulation at a time.
func runInProcesses(t *testing.T, count uint64) []outcome {
	program, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	batches := make([][]outcome, (count+batchSize-1)/batchSize)
	spent := make([]time.Duration, len(batches))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range batches {
		group.Go(func() error {
			done := uint64(i) * batchSize
			file := filepath.Join(dir, fmt.Sprint(i))
			command := exec.CommandContext(t.Context(), program, "-test.run=^"+t.Name()+"$", "-test.timeout=1h",
				fmt.Sprint("-from=", *from+done), fmt.Sprint("-seeds=", min(batchSize, count-done)), "-report="+file)
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("The batch from seed %d failed: %v\n%s", *from+done, err, output)
			}
			data, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			spent[i] = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			return json.Unmarshal(data, &batches[i])
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
	var total time.Duration
	for _, d := range spent {
		total += d
	}
	t.Logf("%d seeds took %s of CPU", count, total.Round(time.Second))
	return slices.Concat(batches...)
}

func summarize(t *testing.T, outcomes []outcome) {
	byRule := map[observer.Rule][]outcome{}
	failed := 0
	var misled []uint64
	for _, o := range outcomes {
		if o.Misled {
			misled = append(misled, o.Seed)
		}
		failed += min(1, len(o.Violations))
		for _, v := range o.Violations {
			byRule[v.Rule] = append(byRule[v.Rule], o)
		}
	}
	t.Logf("In %d seeds an outage ended during a control, and a good change failed: %v", len(misled), misled)
	if failed == 0 {
		return
	}
	var counts strings.Builder
	rules := slices.SortedFunc(maps.Keys(byRule), func(a, b observer.Rule) int { return cmp.Or(len(byRule[b])-len(byRule[a]), cmp.Compare(a, b)) })
	for _, rule := range rules {
		broken := byRule[rule]
		t.Logf("An example in which %s:\n%s", rule, broken[0])
		fmt.Fprintf(&counts, "%6d  %s; seeds", len(broken), rule)
		for _, o := range broken[:min(len(broken), examples)] {
			fmt.Fprint(&counts, " ", o.Seed)
		}
		counts.WriteString("\n")
	}
	t.Errorf("%d of %d seeds broke a rule:\n%s", failed, len(outcomes), &counts)
}

func (o outcome) String() string {
	lines := append([]string{fmt.Sprintf("Seed %d:", o.Seed)}, o.Scenario...)
	for _, v := range o.Violations {
		lines = append(lines, fmt.Sprintf("%8s VIOLATION: %s: %s", v.At, v.Rule, v.Detail))
	}
	return strings.Join(append(lines, fmt.Sprintf("Replay: go test ./test/simulation -run %s -v -seed %d", o.Test, o.Seed)), "\n")
}
