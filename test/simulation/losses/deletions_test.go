package losses

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestClaimsThatAreDeletedTogetherAreAdoptedAgain(t *testing.T) {
	for name, deleteSome := range map[string]func(f *fleet){
		"all": func(f *fleet) { f.Delete(copies(f.Claims(""))...) },
		"two": func(f *fleet) { f.Delete(copies(f.Claims("main")[:2])...) },
		"one by one": func(f *fleet) {
			for _, claim := range copies(f.Claims("")) {
				f.Delete(claim)
				f.Advance(time.Second)
			}
		},
		"while no controller runs": func(f *fleet) {
			f.StopController()
			f.Delete(copies(f.Claims(""))...)
			f.Advance(rest)
			f.StartController()
		},
		"one, for a dangling owner": func(f *fleet) {
			claim := f.Claims("main")[0].DeepCopy()
			sim.Edit(f.Cluster, claim.Name, func(claim *v1.NodeClaim) {
				claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1.APIVersion, Kind: v1.KindNodePool, Name: "main", UID: "gone"}}
			})
			f.Delete(claim)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fleet) {
				deleteSome(f)
				f.requireAdopted()
			})
		})
	}
}

func TestDeletingAllClaimsLeavesAnUnreachableNodeToRepair(t *testing.T) {
	run(t, func(f *fleet) {
		unreachable := f.Claims("main")[0]
		f.Disconnect(unreachable.Status.NodeName)
		// Kubernetes marks its pods deleted after five minutes.
		f.Advance(7 * time.Minute)
		f.Delete(copies(f.Claims(""))...)
		f.Advance(2 * time.Minute)
		assert.Contains(f.T, f.Instances(""), unreachable.Status.Instance.ID)
	})
}

func TestACrashLeavesNoClaimOfSeveralToBeDrained(t *testing.T) {
	for writes := 0; writes < 12; writes += 2 {
		run(t, func(f *fleet) {
			f.CrashAfterWrites(writes)
			f.Delete(copies(f.Claims(""))...)
			f.requireAdopted()
		})
	}
}

func TestOneDeletedClaimOrNodeIsDrainedWhateverTheBudget(t *testing.T) {
	for name, deleteOne := range map[string]func(f *fleet){
		"claim": func(f *fleet) { f.Delete(f.Claims("main")[0].DeepCopy()) },
		"Node":  func(f *fleet) { f.Delete(f.Nodes("main")[0].DeepCopy()) },
		"claim, just adopted": func(f *fleet) {
			f.Delete(copies(f.Claims(""))...)
			f.Advance(time.Second)
			f.Await(time.Minute, "the adoption", func() bool { return len(f.Claims("")) == len(f.instances) && f.Settled() })
			f.Delete(f.Claims("main")[0].DeepCopy())
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fleet) {
				deleteOne(f)
				f.Await(2*time.Minute, "an instance to end", func() bool { return f.survivors() == len(f.instances)-1 })
				f.Advance(rest)
				assert.Equal(f.T, f.launched+1, f.AWS.Launched())
				assert.Equal(f.T, replicas, f.Ready("web"))
			}, paused)
		})
	}
}

func paused(pool *v1.NodePool) {
	metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1.AnnotationPaused, "true")
}

// survivors counts the instances that have been running since the mark.
func (f *fleet) survivors() int {
	return len(slices.DeleteFunc(f.Instances(""), func(id string) bool { return !slices.Contains(f.instances, id) }))
}

func TestNodesThatAreDeletedTogetherAreHandedOver(t *testing.T) {
	for name, claimsToo := range map[string]bool{"Nodes": false, "Nodes and claims": true} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fleet) {
				f.Delete(copies(f.Nodes("main"))...)
				if claimsToo {
					f.Delete(copies(f.Claims("main"))...)
				}
				f.Advance(rest)
				f.requireUntouched()

				sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { delete(pool.Annotations, v1.AnnotationPaused) })
				f.Await(2*time.Hour, "the deleted Nodes to be replaced", func() bool { return f.survivors() == 1 && f.Settled() })
				assert.GreaterOrEqual(f.T, f.ready.Min, replicas-1)
				assert.Equal(f.T, f.launched+replicas, f.AWS.Launched())
				assert.Len(f.T, f.Nodes("main"), replicas)
			}, paused)
		})
	}
}

func TestIdleNodesGoWithTheirClaims(t *testing.T) {
	run(t, func(f *fleet) {
		f.Scale("web", 1)
		f.Advance(time.Minute)
		f.mark()
		f.Delete(copies(f.Claims("main"))...)
		f.Advance(rest)
		assert.Len(f.T, f.Instances("main"), 1)
		assert.Equal(f.T, f.pods, f.podUIDs())
		assert.Equal(f.T, f.launched, f.AWS.Launched())
	}, paused, func(pool *v1.NodePool) { pool.Spec.MinNodes = 0 })
}

func TestAPoolThatIsDeletedWithItsClaimsLeavesNothingBehind(t *testing.T) {
	run(t, func(f *fleet) {
		f.Delete(copies(f.Claims("main"))...)
		f.Delete(f.Pool("main").DeepCopy())
		f.Await(2*time.Hour, "the pool to go", func() bool { return f.Pool("main") == nil })
		require.Empty(f.T, f.Instances("main"))
	})
}
