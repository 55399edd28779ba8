package termination

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestDeletionsAreBulkIfTheySharePoolWorkloadOrCluster(t *testing.T) {
	noon := time.Date(2026, 8, 1, 12, 0, 0, 0, time.UTC)
	deleted := func(pool, app string, after time.Duration) deletion {
		claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: pool + app}, Spec: v1.NodeClaimSpec{NodePool: pool}}
		return deletion{cluster.NewNode(nil, claim, []*cluster.Pod{cluster.NewPod(ct.Pod(app, "1"))}, nil, nil), noon.Add(after)}
	}
	first := deleted("a", "web", 0)
	for name, tc := range map[string]struct {
		deletions
		bulk bool
	}{
		"one of many":                      {deletions{all: []deletion{first}, claimCount: 9}, false},
		"the only one":                     {deletions{all: []deletion{first}, claimCount: 1}, false},
		"two of a pool":                    {deletions{all: []deletion{first, deleted("a", "api", time.Second)}, claimCount: 9}, true},
		"two of a pool, a minute apart":    {deletions{all: []deletion{first, deleted("a", "api", -time.Minute)}, claimCount: 9}, false},
		"two of a workload":                {deletions{all: []deletion{first, deleted("b", "web", 0)}, claimCount: 9}, true},
		"two with nothing in common":       {deletions{all: []deletion{first, deleted("b", "api", 0)}, claimCount: 9}, false},
		"the whole cluster":                {deletions{all: []deletion{first, deleted("b", "api", 0)}, claimCount: 2}, true},
		"the last to be dropped":           {deletions{all: []deletion{first}, claimCount: 1, adopting: true}, true},
		"the last, after others' adoption": {deletions{all: []deletion{first}, claimCount: 9, adoptedAt: noon.Add(time.Minute)}, true},
	} {
		assert.Equal(t, tc.bulk, tc.isBulk(noon), name)
	}
}
