package losses

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestDeletingCRDsEndsNoInstance(t *testing.T) {
	cases := [][]string{v1.Kinds()}
	for _, kind := range v1.Kinds() {
		cases = append(cases, []string{kind})
	}
	for _, kinds := range cases {
		for _, running := range []bool{true, false} {
			t.Run(fmt.Sprint(kinds, " running=", running), func(t *testing.T) {
				run(t, func(f *fleet) {
					f.forgetClaimNames()
					profiles, cost := f.AWS.InstanceProfiles(), f.Cost()
					if !running {
						f.StopController()
					}
					for _, kind := range kinds {
						f.DeleteCRD(kind)
					}
					f.Advance(time.Minute)
					f.StartController()
					f.Advance(rest)
					f.requireUntouched()
					require.Equal(f.T, profiles, f.AWS.InstanceProfiles(), "the nodes' credentials")

					f.apply()
					f.requireAdopted()
					require.InDelta(f.T, cost, f.Cost(), 1e-6)
				})
			})
		}
	}
}

func TestAProtectedAndPausedPoolSurvivesItsCRDs(t *testing.T) {
	run(t, func(f *fleet) {
		f.DeleteCRD(v1.KindNodeClaim)
		f.requireAdopted()
		f.DeleteCRD(v1.KindNodePool)
		f.Advance(rest)
		require.Nil(f.T, f.Pool("main"))
		f.apply()
		f.requireAdopted()
	}, paused, func(pool *v1.NodePool) { pool.Spec.DeletionProtection = true })
}

func TestDeletingTheClaimsCRDSurvivesACrashAtAnyWrite(t *testing.T) {
	for writes := 0; writes < 24; writes += 3 {
		run(t, func(f *fleet) {
			f.CrashAfterWrites(writes)
			f.DeleteCRD(v1.KindNodeClaim)
			f.requireAdopted()
		})
	}
}

func TestTheNodeOfALostPoolStaysAlthoughAnotherPoolHasRoom(t *testing.T) {
	run(t, func(f *fleet) {
		f.DeleteCRD(v1.KindNodePool)
		f.Advance(time.Minute)
		f.Create(sim.Pool("main"))
		f.Advance(2 * time.Hour)
		f.requireUntouched()
		assert.NotEmpty(f.T, f.Events("PoolMissing"))
		assert.InDelta(f.T, 1, f.Metric("tenon_orphans_halted", nil), 0)
	})
}

func TestAPauseOutlivesTheSettingsCRD(t *testing.T) {
	for _, running := range []bool{true, false} {
		run(t, func(f *fleet) {
			settings := sim.Settings()
			metav1.SetMetaDataAnnotation(&settings.ObjectMeta, v1.AnnotationPaused, "true")
			f.Create(settings)
			sim.Edit(f.Cluster, "spare", func(pool *v1.NodePool) { pool.Spec.MinNodes = 0 })
			f.Advance(rest)
			if !running {
				f.StopController()
			}
			f.DeleteCRD(v1.KindClusterSettings)
			f.Advance(time.Minute)
			f.StartController()
			f.Advance(rest)
			f.requireUntouched()
			restored := sim.Get[*v1.ClusterSettings](f.Cluster, settings.Name)
			require.NotNil(f.T, restored)
			assert.Equal(f.T, settings.Spec, restored.Spec)

			f.Delete(restored.DeepCopy())
			f.Await(time.Hour, "the idle node to go", func() bool { return len(f.Instances("spare")) == 0 })
			assert.Empty(f.T, sim.List[*v1.ClusterSettings](f.Cluster))
		})
	}
}

func TestARolledBackPoolStaysSoWhenItsClaimsAreLost(t *testing.T) {
	run(t, func(f *fleet) {
		f.UseImage("main", f.NewImage(sim.CrashesPods))
		f.Await(2*time.Hour, "the rollback", f.InPhase("main", v1.PhaseRolledBack))
		f.Advance(rest)
		f.mark()
		f.DeleteCRD(v1.KindNodeClaim)
		f.Advance(rest)
		f.requireUntouched()
		assert.True(f.T, f.InPhase("main", v1.PhaseRolledBack)())
	})
}
