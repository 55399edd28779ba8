package nodeclass

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/kube"
)

type failingMarket struct{ err error }

func (m failingMarket) Get(context.Context, ...string) (*catalog.Market, error) { return nil, m.err }

func TestWhichFailedResolutionsFailThePass(t *testing.T) {
	for name, tc := range map[string]struct{ failure, want error }{
		"a failed call to AWS does":       {assert.AnError, assert.AnError},
		"a mistake in the class does not": {&resolve.Problem{Reason: "NoSubnets"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			class := &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
			c := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithObjects(class).WithStatusSubresource(class).Build()
			clock := clocktesting.NewFakeClock(time.Now())
			r := &Reconciler{
				Client: c, Patcher: kube.NewPatcher(c), Events: &events.FakeRecorder{}, Clock: clock,
				Market: failingMarket{tc.failure}, resolutions: map[string]*resolution{},
			}
			for _, seconds := range []float64{1, 2, 4, 8, 16, 32, 45, 45} {
				result, err := r.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(class)})
				assert.ErrorIs(t, err, tc.want)
				assert.InDelta(t, seconds, result.RequeueAfter.Seconds(), 0)
				clock.Step(result.RequeueAfter)
			}
		})
	}
}
