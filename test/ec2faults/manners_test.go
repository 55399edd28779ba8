package ec2faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

// defaultAccount has EC2's published buckets.
func defaultAccount(b *testing.B) *harness.Test {
	return harness.New(b, harness.Options{Controller: true, Sandbox: sandbox.Config{
		AWS: awssim.Behavior{Throttle: 1, FleetDrainsInstanceBucket: true},
	}})
}

func mutates(action string) bool {
	_, operation, _ := strings.Cut(action, ":")
	for _, verb := range []string{"Describe", "Get", "List", "Receive"} {
		if strings.HasPrefix(operation, verb) {
			return false
		}
	}
	return true
}

// BenchmarkLaunch500 counts the calls from an empty account to 500 nodes. Four Deployments
// of different sizes, whose pods each need a host, draw on every c, m and r type.
func BenchmarkLaunch500(b *testing.B) {
	for b.Loop() {
		h := defaultAccount(b)
		pool := h.Pool()
		pool.Spec.Template.Spec.Requirements = []v1.Requirement{
			harness.In(v1.LabelInstanceCategory, "c", "m", "r"), harness.In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand),
		}
		h.Create(h.Class(), pool)
		h.WaitCondition(pool, v1.ConditionReady, "True")
		for _, cpu := range []string{"1", "3", "7", "15"} {
			app := h.Deployment("cpu"+cpu, 125, cpu)
			app.Spec.Template.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
			h.Create(app)
		}
		h.WaitFor(pool, "500 ready nodes", func() bool { return pool.Status.Ready >= 500 })

		mutating, throttled := map[string]int{}, 0
		for _, call := range h.AWS.Calls() {
			if mutates(call.Action) {
				mutating[call.Action]++
			}
			if call.Error == "RequestLimitExceeded" {
				throttled++
			}
		}
		b.Log(mutating)
		b.ReportMetric(float64(total(mutating)), "mutating-calls")
		b.ReportMetric(float64(throttled), "throttled-calls")
		b.ReportMetric(float64(h.AWS.Launched()), "instances")
		assert.LessOrEqual(b, total(mutating), 50)
		assert.Zero(b, throttled)
	}
}

// BenchmarkCallsAtRest counts every call in five quiet minutes, for pools of one node that share a class.
func BenchmarkCallsAtRest(b *testing.B) {
	const quiet = 5 * time.Minute
	for b.Loop() {
		sizes := []int{1, 20}
		var clusters []*harness.Test
		for _, pools := range sizes {
			h := defaultAccount(b)
			h.Create(h.Class())
			for i := range pools {
				pool := h.Pool("m5.large")
				pool.Name, pool.Spec.MinNodes = fmt.Sprint("pool", i), 1
				h.Create(pool)
			}
			for i := range pools {
				h.WaitClaims(fmt.Sprint("pool", i), 1)
			}
			clusters = append(clusters, h)
		}
		from := time.Now()
		time.Sleep(quiet)
		for i, h := range clusters {
			counts := map[string]int{}
			for _, call := range h.AWS.Calls() {
				if call.At.After(from) {
					counts[call.Action]++
				}
			}
			b.Log(sizes[i], "pools:", counts)
			b.ReportMetric(float64(total(counts)), fmt.Sprintf("calls-with-%d-pools", sizes[i]))
		}
	}
}

func total(counts map[string]int) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}
