package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

func TestTypesThatAnImageCannotRunOnAreNotOffered(t *testing.T) {
	market := marketOf(t, "a1.large", "c4.large", "m4.large", "m4.16xlarge", "m6g.large")
	customAL2023 := func(r *revision) {
		r.Class.AMISelectorTerms, r.Class.AMIFamily = []v1.AMISelectorTerm{{Name: "amazon-eks-*"}}, v1.FamilyCustom
		for i := range r.Resolved.AMIs {
			r.Resolved.AMIs[i].Release = "al2023@v20261101"
		}
	}
	for name, tc := range map[string]struct {
		rev  *revision
		want []string
	}{
		"AL2023":                         {revisionOf("al2023@latest"), []string{"c4.large", "m4.large", "m4.16xlarge", "m6g.large"}},
		"AL2023 under the Custom family": {revisionOf("al2023@latest", customAL2023), []string{"c4.large", "m4.large", "m4.16xlarge", "m6g.large"}},
		"Bottlerocket":                   {revisionOf("bottlerocket@latest"), []string{"a1.large", "c4.large", "m4.large", "m4.16xlarge", "m6g.large"}},
		"Windows":                        {revisionOf("windows2022@latest"), []string{"m4.16xlarge"}},
	} {
		var got []string
		for _, it := range catalog.Types(market, tc.rev, nil, nil) {
			got = append(got, it.Shape.Name)
		}
		assert.Equal(t, tc.want, got, name)
	}
}
