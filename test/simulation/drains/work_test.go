package drains

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// voluntaryCauses returns, by reason, a way to make the fixture's node want to go.
func voluntaryCauses() map[v1.DisruptionReason]func(*fixture) {
	return map[v1.DisruptionReason]func(*fixture){
		v1.ReasonEmpty:   func(f *fixture) { f.Scale("web", 0) },
		v1.ReasonDrifted: func(f *fixture) { f.UseImage("main", f.NewImage()) },
		v1.ReasonExpired: func(f *fixture) {
			sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { pool.Spec.Template.Spec.ExpireAfter = "20m" })
		},
		v1.ReasonPoolDeleted: func(f *fixture) {
			f.Create(sim.Class("other"), sim.Pool("other"))
			f.Delete(f.Pool("main"))
		},
	}
}

func expendable(t *corev1.PodTemplateSpec) { t.Spec.Priority = new(int32(-1 << 30)) }

func (f *fixture) addLocalVolume() {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: sim.Namespace, Name: "data-db-0"},
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: "disk"},
	}
	here := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{f.node().Labels[corev1.LabelHostname]}}
	f.Create(claim, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Spec: corev1.PersistentVolumeSpec{
		ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{here}}},
		}},
	}})
}

func allowEviction[T client.Object](f *fixture, name string) {
	sim.Edit(f.Cluster, name, func(o T) { o.SetAnnotations(map[string]string{v1.AnnotationAllowEviction: "true"}) })
}

func (f *fixture) told(reason, text string) bool {
	return slices.ContainsFunc(f.Events(reason), func(e sim.Event) bool { return strings.Contains(e.Message, text) })
}

func TestNoVoluntaryMoveLosesAPodOrAVolume(t *testing.T) {
	for blocker, tc := range map[string]struct{ add, release func(*fixture) }{
		"NoController": {
			add:     func(f *fixture) { f.Create(sim.Pod("notebook", "100m", expendable)) },
			release: func(f *fixture) { allowEviction[*corev1.Pod](f, "notebook") },
		},
		"LocalVolume": {
			add:     (*fixture).addLocalVolume,
			release: func(f *fixture) { allowEviction[*corev1.PersistentVolumeClaim](f, "data-db-0") },
		},
	} {
		for reason, cause := range voluntaryCauses() {
			t.Run(blocker+"/"+string(reason), func(t *testing.T) {
				sim.Run(t, 1, func(c *sim.Cluster) {
					f := start(c, ungated(), 2)
					tc.add(f)
					f.Advance(time.Minute)
					cause(f)
					f.Advance(2 * time.Hour)

					require.NotNil(f.T, f.claim(), "the node has gone")
					assert.Empty(f.T, f.Events("Disrupting"))
					assert.Empty(f.T, f.node().Spec.Taints, "a node that stays takes pods")
					if reason == v1.ReasonEmpty {
						assert.True(f.T, f.told("ConsolidationBlocked", blocker))
						assert.Nil(f.T, f.Stalled("main"))
					} else {
						assert.Equal(f.T, blocker, f.claim().Status.Blocker.Reason)
						assert.True(f.T, f.told("DisruptionBlocked", blocker))
						assert.Contains(f.T, f.Stalled("main").Message, v1.AnnotationAllowEviction)
					}

					tc.release(f)
					f.awaitRemoved(15 * time.Minute)
				})
			})
		}
	}
}

func TestNoVoluntaryMoveEndsARunningJob(t *testing.T) {
	for reason, cause := range voluntaryCauses() {
		t.Run(string(reason), func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				job := sim.Job("train", "100m", 3*time.Hour, expendable)
				job.Spec.BackoffLimit = new(int32(0))
				f := start(c, ungated(), 2, job)
				cause(f)
				f.Advance(2 * time.Hour)
				require.NotNil(f.T, f.claim(), "the node has gone")
				assert.Nil(f.T, f.Stalled("main"))

				f.Await(time.Hour, "the Job to succeed", func() bool { return f.Pods("train")[0].Status.Phase == corev1.PodSucceeded })
				f.awaitRemoved(15 * time.Minute)
			})
		})
	}
}

func TestDeadlinesAndForcedDeletionOverrideWorkAndData(t *testing.T) {
	for name, end := range map[string]func(*fixture){
		"terminationGracePeriod": func(f *fixture) {
			sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { pool.Spec.Template.Spec.TerminationGracePeriod = "30m" })
			f.UseImage("main", f.NewImage())
		},
		"maxLifetime": func(f *fixture) {
			sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { pool.Spec.Template.Spec.MaxLifetime = "35m" })
		},
		"forced deletion": func(f *fixture) {
			at := time.Now().Add(30 * time.Minute).Format(time.RFC3339)
			sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { pool.Annotations = map[string]string{v1.AnnotationForceDeleteAt: at} })
			f.Delete(f.Pool("main"))
		},
	} {
		for held, add := range map[string]func(*fixture){
			"pods":   func(f *fixture) { f.Create(sim.Pod("notebook", "100m"), sim.Job("train", "100m", 100*time.Hour)) },
			"volume": (*fixture).addLocalVolume,
		} {
			t.Run(name+"/"+held, func(t *testing.T) {
				sim.Run(t, 1, func(c *sim.Cluster) {
					f := start(c, ungated(), 2)
					add(f)
					f.Advance(time.Minute)
					f.requireDisruptionTargets()
					end(f)
					f.Advance(25 * time.Minute)
					require.Contains(f.T, f.Instances("main"), f.first.Status.Instance.ID)
					f.awaitRemoved(15 * time.Minute)
				})
			})
		}
	}
}

// requireDisruptionTargets fails the test if Tenon removes a pod that lacks the condition. It returns how many it has deleted.
func (f *fixture) requireDisruptionTargets() *int {
	deleted := new(0)
	f.Store.Watch(func(change apiserver.Change) {
		pod, isPod := change.Object().(*corev1.Pod)
		if isPod && change.Actor == sim.Tenon && change.Verb == apiserver.Deleted {
			*deleted++
			assert.Equal(f.T, corev1.ConditionTrue, apiserver.Condition(pod, corev1.DisruptionTarget).Status, pod.Name)
		}
	})
	return deleted
}

func TestEveryPodThatIsDeletedIsADisruptionTarget(t *testing.T) {
	for name, cause := range map[string]func(*fixture){
		"a spot warning": func(f *fixture) { f.Reclaim(f.node().Name) },
		"a repair":       func(f *fixture) { f.Disconnect(f.node().Name) },
		"a move that is taken back": func(f *fixture) {
			sim.Edit(f.Cluster, f.Pods("guarded")[0].Name, func(pod *corev1.Pod) { pod.Annotations = nil })
			f.UseImage("main", f.NewImage(sim.CrashesPods))
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				pool := sim.Pool("main")
				sim.Require(pool, v1.LabelCapacityType, v1.CapacitySpot)
				guarded := sim.StatefulSet("guarded", 1, "100m", sim.Annotated(v1.AnnotationDoNotDisrupt, "true"))
				f := start(c, pool, 2, sim.Settings(), guarded, sim.DaemonSet("agent", "10m"))
				deleted := f.requireDisruptionTargets()
				cause(f)
				f.Advance(time.Hour)
				assert.Positive(f.T, *deleted)
			})
		})
	}
}

func TestAProtectionThatCannotBeReadProtectsAndIsNamedOnce(t *testing.T) {
	annotations := map[string]string{v1.AnnotationDoNotDisrupt: "1d"}
	for name, annotate := range map[string]func(*fixture){
		"pod": func(f *fixture) {
			sim.Edit(f.Cluster, f.pods[0].Name, func(pod *corev1.Pod) { pod.Annotations = annotations })
		},
		"Node": func(f *fixture) {
			sim.Edit(f.Cluster, f.node().Name, func(node *corev1.Node) { node.Annotations = annotations })
		},
		"claim": func(f *fixture) {
			sim.Edit(f.Cluster, f.first.Name, func(claim *v1.NodeClaim) { claim.Annotations = annotations })
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				f := start(c, ungated(), 2)
				annotate(f)
				f.Advance(time.Minute)
				require.True(f.T, f.told("UnreadableAnnotation", `tenon.sh/do-not-disrupt: "1d"`))
				events := len(f.Events("UnreadableAnnotation"))

				f.UseImage("main", f.NewImage())
				f.Advance(time.Hour)
				assert.Equal(f.T, 2, f.untouched())
				assert.Contains(f.T, f.claim().Status.Blocker.Message, `"1d"`)
				assert.Len(f.T, f.Events("UnreadableAnnotation"), events)
			})
		})
	}
}

func TestUnreachableNodesAreLeftToRepairAndItsBrake(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := sim.Pool("main")
		pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
		c.Create(sim.Class("main"), pool, sim.Deployment("web", 4, "1500m"))
		c.Settle()
		instances := c.Instances("main")
		for _, node := range c.Nodes("main") {
			c.Disconnect(node.Name)
		}
		c.Advance(2 * time.Hour)
		assert.Subset(c.T, c.Instances("main"), instances)
		assert.NotEmpty(c.T, c.Events("RepairHalted"))
	})
}

func TestRepairLosesNoLocalVolume(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		f := start(c, ungated(), 2)
		f.addLocalVolume()
		instance := f.first.Status.Instance.ID
		f.Disconnect(f.node().Name)
		f.Advance(2 * time.Hour)
		assert.Contains(f.T, f.Instances("main"), instance)
		assert.True(f.T, f.told("RepairHalted", "local volume disk"))
		assert.Equal(f.T, 2, f.Ready("web"))

		allowEviction[*corev1.PersistentVolume](f, "disk")
		f.Advance(5 * time.Minute)
		assert.NotContains(f.T, f.Instances("main"), instance)
	})
}

func TestAWorkloadWhoseTemplateNamesItsNodeKeepsThatNode(t *testing.T) {
	causes := voluntaryCauses()
	delete(causes, v1.ReasonPoolDeleted)
	causes[v1.ReasonUnderutilized] = func(f *fixture) {
		sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { sim.Require(pool, corev1.LabelInstanceTypeStable, "m5.large", "c5.large") })
	}
	for reason, cause := range causes {
		t.Run(string(reason), func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				f := start(c, ungated(), 2)
				f.Create(sim.Deployment("pinned", 1, "100m", func(t *corev1.PodTemplateSpec) { t.Spec.NodeName = f.first.Status.NodeName }))
				f.Settle()
				ready := f.TrackReady("pinned")
				cause(f)
				f.Advance(2 * time.Hour)
				require.NotNil(f.T, f.claim(), "the node has gone")
				assert.Equal(f.T, 1, ready.Min)

				allowEviction[*corev1.Pod](f, f.Pods("pinned")[0].Name)
				f.Await(30*time.Minute, "the pod to be evicted", func() bool { return ready.Min == 0 })
			})
		})
	}
}

func TestAPodThatAnOperatorHasMadeForTheNodeGoesWithIt(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.RunOnNodes(sim.AnyMachine, "100m", sim.ByOperator)
		f := start(c, ungated(), 2)
		f.UseImage("main", f.NewImage())
		f.awaitRemoved(5 * time.Minute)
		assert.Len(f.T, f.Instances("main"), 1)
	})
}
