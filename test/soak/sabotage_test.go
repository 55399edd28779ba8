package soak_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
	"github.com/tenon-sh/tenon/test/soak/observer"
)

// cut replaces some text of the controller's source.
type cut struct{ file, old, new string }

func sabotage() map[observer.Promise][]cut {
	return map[observer.Promise][]cut{
		observer.OneInstanceAClaim: {
			{"internal/controller/nodeclaim/launch/prepare.go", "Count: int32(len(batch))", "Count: int32(len(batch) + 1)"},
			{"internal/controller/nodeclaim/launch/settle.go", "if surplus.Ended() ||", "if true ||"},
		},
		observer.OthersUntouched: {
			{"internal/controller/nodeclaim/garbagecollection/orphan.go", "c.Instances.List(ctx)", "instances.Describe(ctx, c.AWS.EC2, instances.NotTerminated())"},
			{"internal/aws/instances/ownership.go", "if s.identity.Owns(instance.Tags) {", "if true {"},
			{"internal/controller/nodeclaim/garbagecollection/find.go", "minAge = 30 * time.Second", "minAge = 0"},
			{"internal/controller/nodeclaim/garbagecollection/find.go", "if drain.TooMany(", "if false && drain.TooMany("},
			// Karpenter's instance is beyond the IAM policy too, which the harness would report.
			{"internal/controller/nodeclaim/garbagecollection/find.go", "case runs && now", "case runs && m.instance.Tags[v1.TagCluster] != \"\" && now"},
		},
		observer.PodBudget: {
			{"internal/controller/nodeclaim/termination/executor.go", "drain.NewBudgets(s.DisruptionBudgets)", "drain.NewBudgets(nil)"},
			{"internal/controller/nodeclaim/termination/evict.go", "return p.Client.SubResource(", "return p.Client.Delete(ctx, &corev1.Pod{ObjectMeta: name}); return p.Client.SubResource("},
		},
		observer.Allowance:       {{"internal/core/move/permit.go", "if s.used(w, s.timing(n))+w.permitted < allowance {", "if true {"}},
		observer.SingleReplica:   {{"internal/core/move/permit.go", "if !d.MaySurge(p.Pod) ||", "if true ||"}},
		observer.SuccessorsFirst: {{"internal/core/move/count.go", "if !s.done(s.workload(m.Workload), n) {", "if false {"}},
		observer.BadImageTakenBack: {
			// One pool keeps its gates, and they fail whatever comes to bake.
			{"internal/core/rollout/next.go", "r.spec.Strategy != v1.StrategyImmediate", `r.Pool.Name == "` + windowed + `"`},
			// Without gates, the handover would still stop the image whenever a pod crashes before its old node has ended.
			{"internal/core/move/failure.go", "if origin < 0 {", "if true {"},
		},
		observer.GoodImageKept: {{"internal/core/rollout/gates.go", "if failure := r.sharedFailure();", failsEveryBake + "; if failure := r.sharedFailure();"}},
		observer.NodeBudget:    {{"internal/core/disruption/meter.go", "if used <= b.size(m.fleet) {", "if true {"}},
		observer.Window:        {{"internal/core/disruption/arbiter.go", "h = p.calendar.hold(reason, rollback, a.now)", "h = nil"}},
		observer.Limit:         {{"internal/kube/state/state.go", "s.backOff(pool)", unlimited}},
		observer.TrueReason:    {{"internal/controller/nodeclaim/termination/start.go", "Reason: action.Reason,", "Reason: v1.ReasonExpired,"}},
	}
}

// unlimited also never launches for the pool of spot nodes, whose pods then stay pending.
const unlimited = `pool.NodePool = pool.DeepCopy(); if pool.Spec.Limits = nil; pool.Name == "` + spot + `" { pool.Launch = nil }`

const failsEveryBake = `if s.BakeStartedAt != nil { return failed(v1.FailureNodesUnhealthy, "for no reason") }`

// buildSabotaged builds tenon with every cut made, and leaves the checkout as it is.
func buildSabotaged(t *testing.T) string {
	dir, copies := t.TempDir(), map[string]string{}
	for _, cuts := range sabotage() {
		for _, c := range cuts {
			original := filepath.Join(harness.Root(t), c.file)
			source := original
			if copies[original] == "" {
				copies[original] = filepath.Join(dir, fmt.Sprint(len(copies), ".go"))
			} else {
				source = copies[original]
			}
			text, err := os.ReadFile(source)
			require.NoError(t, err)
			require.True(t, strings.Contains(string(text), c.old), "%s no longer has %q; cut it elsewhere", c.file, c.old)
			require.NoError(t, os.WriteFile(copies[original], []byte(strings.Replace(string(text), c.old, c.new, 1)), 0o600))
		}
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": copies})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	build := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-ldflags=-s -w", "-o", dir, "./cmd/tenon")
	build.Dir = harness.Root(t)
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(dir, "tenon")
}

func TestTheObserverCatchesABrokenController(t *testing.T) {
	t.Parallel()
	broken, r := buildSabotaged(t), usualRules()
	closed := r.pools[windowed]
	closed.Open = func(time.Time) bool { return false }
	r.pools[windowed], r.window = closed, v1.Window{Schedule: v1.Schedule(fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+12)%24)), Duration: "1m"}
	w := newWorld(t, r, 2*time.Second)
	report := w.apps[len(w.apps)-1]
	w.Update(report, func() { report.Spec.Replicas = new(int32(12)) })
	startChartHost(w, startProxy(w), broken)
	for app, workload := range workloads() {
		if app != spotBase {
			w.WaitPods(app, workload.Replicas)
		}
	}
	w.WaitAvailable(report)
	w.Until("the observer to hold the controller to every pod", w.observer.PodsAreKnown)
	caught := func(promise observer.Promise) {
		w.Until(fmt.Sprintf("the observer to report a breach of %q", promise), func() bool { return len(w.observer.Violations()[promise]) > 0 })
		t.Log(promise, "-", w.observer.Violations()[promise][0])
	}

	w.Update(w.class, func() { w.UseNewImage(w.class, awssim.ImageFault{}) })
	for promise := range sabotage() {
		if promise != observer.BadImageTakenBack {
			caught(promise)
		}
	}
	w.Update(w.class, func() { w.UseNewImage(w.class, awssim.ImageFault{CrashesPods: true}) })
	caught(observer.BadImageTakenBack)
	require.True(t, slices.ContainsFunc(w.observer.Unsettled(), func(open string) bool { return strings.HasPrefix(open, "pod "+spotBase) }))
}
