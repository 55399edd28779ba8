package requirement_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

func on(op v1.Operator, values ...string) v1.Requirement {
	return v1.Requirement{Key: "k", Operator: op, Values: values}
}

func TestEachOperatorMatchesTheRightValues(t *testing.T) {
	// The columns are the values 4, 5, 6 and text, and then no label.
	for want, r := range map[string]v1.Requirement{
		"-y-y-": on(v1.OpIn, "5", "text"),
		"y-y-y": on(v1.OpNotIn, "5", "text"),
		"yyyy-": on(v1.OpExists),
		"----y": on(v1.OpDoesNotExist),
		"--y--": on(v1.OpGt, "5"),
		"-yy--": on(v1.OpGte, "5"),
		"y----": on(v1.OpLt, "5"),
		"yy---": on(v1.OpLte, "5"),
		"-----": on(v1.OpGt, "many"),
	} {
		got := ""
		for _, labels := range []map[string]string{{"k": "4"}, {"k": "5"}, {"k": "6"}, {"k": "text"}, nil} {
			got += map[bool]string{true: "y", false: "-"}[requirement.New(r).Matches(labels)]
		}
		assert.Equal(t, want, got, requirement.Describe(r))
	}
}

func TestAliasesAndWellKnownLabelsOfATemplate(t *testing.T) {
	set := requirement.ForTemplate(&v1.NodeTemplate{
		Metadata: v1.NodeMetadata{Labels: map[string]v1.LabelValue{"beta.kubernetes.io/arch": "arm64", "team": "red"}},
		Spec:     v1.NodeTemplateSpec{Requirements: []v1.Requirement{{Key: "topology.ebs.csi.aws.com/zone", Operator: v1.OpIn, Values: []string{"a"}}}},
	})
	assert.True(t, set.Matches(map[string]string{corev1.LabelArchStable: "arm64", corev1.LabelTopologyZone: "a"}))
	assert.False(t, set.Allows(corev1.LabelFailureDomainBetaZone, "b"))
	assert.True(t, set.Allows("team", "blue"))
	failing, _ := set.Failing(map[string]string{corev1.LabelTopologyZone: "a"})
	assert.Equal(t, "kubernetes.io/arch In [arm64]", requirement.Describe(failing))
}

func TestPickFindsAValueThatMeetsEveryRequirement(t *testing.T) {
	for want, set := range map[string]requirement.Set{
		"b": {on(v1.OpNotIn, "a"), on(v1.OpIn, "a", "b")},
		"0": {on(v1.OpExists)},
		"9": {on(v1.OpGt, "7"), on(v1.OpNotIn, "8")},
		"":  {on(v1.OpGt, "7"), on(v1.OpLt, "8")},
	} {
		got, ok := set.Pick("k")
		assert.Equal(t, want, got)
		assert.Equal(t, want != "", ok)
	}
}
