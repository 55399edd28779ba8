package resolve

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestDeprecatedImagesAreNeverRolledTo(t *testing.T) {
	deprecated := func(name string, age time.Duration) Image {
		return with(own(name, age), func(i *Image) { i.Deprecated = today().Add(-time.Hour) })
	}
	selectedBy := func(term v1.AMISelectorTerm, i Image) Image { return with(i, func(i *Image) { i.Term = term }) }
	earlierTerm := v1.AMISelectorTerm{Name: "earlier-*"}
	for name, tc := range map[string]struct {
		images           []Image
		previous         Image
		stable           bool
		minAge           v1.Duration
		want             string
		warning, problem string
	}{
		"an older image comes before a deprecated one": {images: []Image{deprecated("withdrawn", day), own("good", 9*day)}, want: "good"},
		"a date in the future changes nothing": {
			images: []Image{with(own("new", day), func(i *Image) { i.Deprecated = today().Add(day) }), own("old", 9*day)}, want: "new",
		},
		"minImageAge passes over a withdrawn release": {
			images: []Image{own("fix", day), deprecated("withdrawn", 8*day), own("good", 20*day)}, previous: own("good", 0), minAge: "168h",
			want: "good", warning: "holds back fix",
		},
		"a new class starts on a fresh image before a deprecated one": {
			images: []Image{own("fresh", day), deprecated("old", 90*day)}, minAge: "168h", want: "fresh", warning: "start on the oldest",
		},
		"a fleet that is stable on a withdrawn image does not go back": {
			images: []Image{deprecated("withdrawn", day), own("good", 9*day)}, previous: own("withdrawn", 0), stable: true, want: "withdrawn", warning: "is deprecated",
		},
		"a fleet on a withdrawn image moves on to its fix": {
			images: []Image{own("fix", time.Hour), deprecated("withdrawn", day), own("good", 9*day)}, previous: own("withdrawn", 0), stable: true, want: "fix",
		},
		"a rollout towards an image that is withdrawn is turned around": {
			images: []Image{deprecated("withdrawn", day), own("good", 9*day)}, previous: own("withdrawn", 0), want: "good",
		},
		"a fleet on a deprecated image still waits for minImageAge": {
			images: []Image{own("fresh", day), deprecated("old", 90*day)}, previous: own("old", 0), minAge: "168h", want: "old", warning: "holds back fresh",
		},
		"a fleet stays where every image is deprecated": {
			images: []Image{deprecated("newer", day), deprecated("ours", 9*day)}, previous: own("ours", 0), want: "ours", warning: "only deprecated",
		},
		"an edited term that still matches the fleet's image keeps it": {
			images: []Image{deprecated("newer", day), deprecated("ours", 9*day)}, previous: selectedBy(earlierTerm, own("ours", 0)), want: "ours", warning: "only deprecated",
		},
		"an edit that leaves only other deprecated images is refused": {
			images: []Image{deprecated("other", day)}, previous: selectedBy(earlierTerm, own("ours", 0)), problem: "name it by its id",
		},
		"a new class can start on a deprecated image": {images: []Image{deprecated("a", day), deprecated("b", 2*day)}, want: "a", warning: "only deprecated"},
		"an ID is taken although it is deprecated": {
			images: []Image{selectedBy(v1.AMISelectorTerm{ID: "pinned"}, deprecated("pinned", day))}, previous: selectedBy(earlierTerm, own("ours", 0)), want: "pinned",
		},
	} {
		t.Run(name, func(t *testing.T) {
			class := &v1.EC2NodeClassSpec{AMIFamily: v1.FamilyAL2023, AMISelectorTerms: []v1.AMISelectorTerm{byName()}, MinImageAge: tc.minAge}
			choice := ImageChoice{Class: class, ControlPlane: "1.37", Candidates: tc.images, IsStable: func(string) bool { return tc.stable }, Now: today()}
			if tc.previous.ID != "" {
				choice.Previous = []v1.AMI{*tc.previous.ami(Hardware{amd64, v1.VariantStandard})}
			}
			got, warnings, err := choice.Choose()
			if tc.problem != "" {
				require.ErrorContains(t, err, tc.problem)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tc.want, got[0].ID)
			assert.Equal(t, tc.warning == "", len(warnings) == 0, warnings)
			assert.Contains(t, strings.Join(warnings, "\n"), tc.warning)
		})
	}
}
