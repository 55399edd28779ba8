package losses

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// backup holds copies of Tenon's objects, kind by kind.
type backup [][]client.Object

func (f *fleet) backUp() backup {
	return backup{
		copies(sim.List[*v1.EC2NodeClass](f.Cluster)), copies(f.Claims("")),
		copies(sim.List[*v1.NodePoolRevision](f.Cluster)), copies(sim.List[*v1.NodePool](f.Cluster)),
	}
}

// wipe removes Tenon's objects while no controller runs.
func (f *fleet) wipe() {
	f.StopController()
	for _, obj := range slices.Concat(f.backUp()...) {
		f.Vanish(obj)
	}
}

// restore works as Velero does: it creates what is missing under a new UID, and then writes the status if it is asked to.
func (f *fleet) restore(b backup, withStatus bool) {
	for _, objects := range b {
		for _, saved := range objects {
			obj := saved.DeepCopyObject().(client.Object)
			obj.SetResourceVersion("")
			err := f.Client.Create(f.T.Context(), obj)
			require.NoError(f.T, client.IgnoreAlreadyExists(err))
			if status := reflect.ValueOf(saved).Elem().FieldByName("Status"); err == nil && withStatus && status.IsValid() {
				reflect.ValueOf(obj).Elem().FieldByName("Status").Set(status)
				require.NoError(f.T, f.Client.Status().Update(f.T.Context(), obj))
			}
		}
		f.Advance(30 * time.Second)
	}
}

func TestARestoreLaunchesNothingAndClaimsRejoinTheirInstances(t *testing.T) {
	for _, withStatus := range []bool{false, true} {
		for _, v010 := range []bool{false, true} {
			t.Run(fmt.Sprint("status=", withStatus, " v0.1.0=", v010), func(t *testing.T) {
				run(t, func(f *fleet) {
					if v010 {
						f.forgetClaimNames()
					}
					saved := f.backUp()
					f.wipe()
					f.restore(saved, withStatus)
					f.StartController()
					if withStatus || !v010 {
						f.requireAdopted()
						return
					}
					// Nothing tells apart claims that could each have launched the other's instance.
					f.requireWhole()
					assert.ElementsMatch(f.T, slices.Collect(maps.Keys(f.claims)), slices.Collect(maps.Keys(f.identities())))
				})
			})
		}
	}
}

func TestARestoreUnderARunningControllerLaunchesNothingInAnyOrder(t *testing.T) {
	for i, order := range [][]int{{0, 1, 2, 3}, {3, 2, 1, 0}, {0, 3, 1, 2}, {2, 0, 3, 1}, {1, 3, 0, 2}} {
		for _, withStatus := range []bool{false, true} {
			t.Run(fmt.Sprint(order, " status=", withStatus), func(t *testing.T) {
				run(t, func(f *fleet) {
					if i%2 == 0 {
						f.forgetClaimNames()
					}
					saved := f.backUp()
					f.wipe()
					f.StartController()
					for _, kind := range order {
						f.restore(saved[kind:kind+1], withStatus)
					}
					f.requireWhole()
				})
			})
		}
	}
}

func TestARestoredPoolDoesNotRepeatItsRestart(t *testing.T) {
	run(t, func(f *fleet) {
		sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) {
			metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1.AnnotationRolloutRestart, time.Now().Format(time.RFC3339))
		})
		f.Await(4*time.Hour, "the restart", func() bool { return f.survivors() == 1 && f.Settled() })
		f.mark()
		saved := f.backUp()
		f.wipe()
		f.restore(saved, false)
		f.StartController()
		f.requireAdopted()
	})
}

func TestStaleClaimsBuyNothingAndGo(t *testing.T) {
	for _, withStatus := range []bool{false, true} {
		for _, finalizers := range [][]string{{v1.Finalizer}, nil} {
			run(t, func(f *fleet) {
				stale := copies(f.Claims(""))
				f.UseImage("main", f.NewImage())
				f.Await(4*time.Hour, "the rollout", func() bool { return f.survivors() == 0 && f.Settled() })
				f.Advance(3 * time.Hour)
				f.mark()
				for _, claim := range stale {
					claim.SetFinalizers(finalizers)
				}
				f.restore(backup{stale}, withStatus)
				f.requireAdopted()
			})
		}
	}
}

func TestARestoredDepartureIsNotResumed(t *testing.T) {
	run(t, func(f *fleet) {
		saved := f.backUp()
		now := metav1.Now()
		for _, obj := range saved[1] {
			claim := obj.(*v1.NodeClaim)
			claim.Finalizers = nil
			claim.Status.Departure = &v1.Departure{Reason: v1.ReasonUnhealthy, Phase: v1.PhaseDraining, StartedAt: now, Deadline: &now}
		}
		f.wipe()
		f.restore(saved, true)
		f.StartController()
		f.requireAdopted()
	})
}

func TestAnInstanceOfAnotherClusterIsLeftAlone(t *testing.T) {
	for name, provoke := range map[string]func(f *fleet, claim *v1.NodeClaim){
		"its claim is left":    func(*fleet, *v1.NodeClaim) {},
		"its claim is deleted": func(f *fleet, claim *v1.NodeClaim) { f.Delete(claim) },
		"its pool is deleted":  func(f *fleet, _ *v1.NodeClaim) { f.Delete(f.Pool("spare").DeepCopy()) },
		"its class gets a tag": func(f *fleet, _ *v1.NodeClaim) {
			sim.Edit(f.Cluster, "main", func(class *v1.EC2NodeClass) { class.Spec.Tags = map[string]string{"team": "a"} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fleet) {
				claim := f.Claims("spare")[0].DeepCopy()
				id := claim.Status.Instance.ID
				require.NoError(f.T, f.AWS.EditInstance(id, func(i *awssim.Instance) { i.Tags[v1.TagClusterUID] = "another" }))
				tags := f.AWS.Tags(id)
				provoke(f, claim)
				f.Await(5*time.Minute, "the claim to go", func() bool { return sim.Get[*v1.NodeClaim](f.Cluster, claim.Name) == nil })
				f.Advance(rest)
				assert.Contains(f.T, f.Instances(""), id)
				assert.Equal(f.T, tags, f.AWS.Tags(id))
				assert.True(f.T, f.Settled(), f.Summary())
			})
		})
	}
}

func TestANodeThatCannotBeAdoptedDoesNotHoldItsPool(t *testing.T) {
	for name, estrange := range map[string]func(f *fleet, claim *v1.NodeClaim){
		"its instance has lost its tags": func(f *fleet, claim *v1.NodeClaim) {
			require.NoError(f.T, f.AWS.EditInstance(claim.Status.Instance.ID, func(i *awssim.Instance) { delete(i.Tags, v1.TagClusterUID) }))
			f.Vanish(claim)
		},
		"EC2 does not list its instance": func(f *fleet, claim *v1.NodeClaim) {
			node := sim.Get[*corev1.Node](f.Cluster, claim.Status.NodeName).DeepCopy()
			node.ObjectMeta = metav1.ObjectMeta{Name: "stranger", Labels: node.Labels, Finalizers: node.Finalizers}
			node.Spec.ProviderID, node.Spec.Unschedulable = "aws:///us-east-1a/i-0000000000000dead", true
			f.Create(node)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fleet) {
				estrange(f, f.Claims("main")[0].DeepCopy())
				f.Scale("web", replicas+1)
				f.Await(rest, "the pool to grow", f.AllReady)
				assert.Equal(f.T, len(f.instances), f.survivors())
			})
		})
	}
}

func TestNoInstanceEndsWhileItsTagsCannotBeRead(t *testing.T) {
	run(t, func(f *fleet) {
		claim := f.Claims("spare")[0].DeepCopy()
		lift := f.AWS.Inject(awssim.Fault{Kind: awssim.ServerError, Action: "ec2:DescribeInstances"})
		f.Delete(claim)
		f.Advance(10 * time.Minute)
		require.Contains(f.T, f.Instances(""), claim.Status.Instance.ID)
		assert.Contains(f.T, sim.Get[*v1.NodeClaim](f.Cluster, claim.Name).Status.Departure.Waiting, "ec2:DescribeInstances")
		lift()
		f.Await(5*time.Minute, "the instance to end", func() bool { return f.survivors() == replicas })
	})
}
