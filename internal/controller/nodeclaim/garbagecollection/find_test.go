package garbagecollection

import (
	"fmt"
	"testing"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
)

var noon = time.Date(2026, 8, 1, 12, 0, 0, 0, time.UTC)

type edit func(*machine)

// add adds a sound machine of an hour's age, and then applies the edits.
func (f *fleet) add(edits ...edit) {
	launched := noon.Add(-time.Hour)
	m := f.machine(fmt.Sprint("i-", len(f.machines)))
	m.instance = &instances.Instance{ID: m.id, State: "running", LaunchedAt: launched, Tags: map[string]string{}}
	m.node = &corev1.Node{}
	m.claim = &v1.NodeClaim{Spec: v1.NodeClaimSpec{NodePool: "default"}, Status: v1.NodeClaimStatus{
		Instance:   &v1.Instance{ID: m.id, LaunchedAt: metav1.NewTime(launched)},
		Conditions: []metav1.Condition{{Type: v1.ConditionInitialized, Status: metav1.ConditionTrue}},
	}}
	f.pools["default"] = true
	for _, e := range edits {
		e(m)
	}
}

func noClaim(m *machine)  { m.claim = nil }
func noNode(m *machine)   { m.node = nil }
func unlisted(m *machine) { m.instance = nil }
func noPool(m *machine)   { m.claim.Spec.NodePool = "gone" }
func adopting(m *machine) { m.claim.Status = v1.NodeClaimStatus{} }
func inDoubt(m *machine)  { m.instance.Tags[v1.TagLaunch] = "open" }

func silent(m *machine) {
	m.node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
}

func young(m *machine) {
	m.instance.LaunchedAt, m.claim.Status.Instance.LaunchedAt.Time = noon, noon
}

func withState(name ec2types.InstanceStateName) edit {
	return func(m *machine) { m.instance.State = name }
}

func (f *fleet) judge() []orphan {
	return f.orphans(func(id string) bool { return id == "open" }, noon)
}

func TestWhichMachinesAreOrphans(t *testing.T) {
	unregistered := func(m *machine) { m.node.Spec.Taints = []corev1.Taint{{Key: v1.TaintUnregistered}} }
	for name, tc := range map[string]struct {
		edits []edit
		want  orphanKind
	}{
		"a sound machine":                             {},
		"a registered node is adopted":                {[]edit{noClaim}, lostClaim},
		"an adoption is finished":                     {[]edit{adopting}, lostClaim},
		"an adoption of an ended instance is dropped": {[]edit{adopting, withState("terminated")}, lostInstance},
		"an instance that never joined":               {[]edit{noClaim, noNode}, strayInstance},
		"an instance that never took work":            {[]edit{noClaim, unregistered}, strayInstance},
		"a new instance is left alone":                {edits: []edit{young, noClaim, noNode}},
		"an instance of an open launch stays":         {edits: []edit{noClaim, inDoubt}},
		"an instance that is ending stays":            {edits: []edit{noClaim, withState("shutting-down")}},
		"a claim whose instance was terminated":       {[]edit{withState("terminated")}, lostInstance},
		"a claim whose instance was stopped":          {[]edit{withState("stopped")}, lostInstance},
		"a claim that is unlisted and silent":         {[]edit{unlisted, silent}, lostInstance},
		"an unlisted node that heartbeats stays":      {edits: []edit{unlisted}},
		"an unlisted node with no claim stays":        {edits: []edit{unlisted, noClaim}},
		"a new instance may be unlisted":              {edits: []edit{young, unlisted, silent}},
		"a Node whose instance was terminated":        {[]edit{noClaim, withState("terminated")}, strayNode},
		"a silent Node with nothing behind it":        {[]edit{noClaim, unlisted, silent}, strayNode},
		"a claim whose Node is gone":                  {[]edit{noNode}, lostNode},
		"a claim with neither Node nor instance":      {[]edit{noNode, unlisted}, staleClaim},
		"a new claim with neither stays":              {edits: []edit{young, noNode, unlisted}},
		"a claim of another cluster's instance":       {[]edit{unlisted, func(m *machine) { m.notOwned = true }}, notOwned},
		"a claim whose pool is gone":                  {[]edit{noPool}, lostPool},
		"a leaving claim is left to termination":      {edits: []edit{noPool, func(m *machine) { m.claim.Status.Departure = &v1.Departure{} }}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet()
			f.add(tc.edits...)
			var got orphanKind
			for _, o := range f.judge() {
				got = o.kind
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestCleanUpHaltsWhenTooMuchLooksOrphaned(t *testing.T) {
	for name, tc := range map[string]struct {
		edits           []edit
		of10            int
		toClean, halted int
	}{
		"a fifth is cleaned up":                 {[]edit{noClaim, noNode}, 2, 2, 0},
		"more than a fifth is halted":           {[]edit{noClaim, noNode}, 3, 0, 3},
		"an empty answer from EC2 ends nothing": {[]edit{unlisted, silent}, 10, 0, 10},
		"a lost pool ends nothing":              {[]edit{noPool}, 10, 0, 10},
		"dropping stale claims ends nothing":    {[]edit{noNode, unlisted}, 10, 10, 0},
		"adoption is never halted":              {[]edit{noClaim}, 10, 10, 0},
		"what EC2 confirms is never halted":     {[]edit{withState("terminated")}, 10, 10, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet()
			for range tc.of10 {
				f.add(tc.edits...)
			}
			for len(f.machines) < 10 {
				f.add()
			}
			toClean, halted := f.splitHalted(f.judge())
			assert.Len(t, toClean, tc.toClean)
			assert.Len(t, halted, tc.halted)
		})
	}
}
