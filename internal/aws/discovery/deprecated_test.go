package discovery_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

const day = 24 * time.Hour

// withdraw deprecates the images of a release, from a day after their publication.
func (f *fixture) withdraw(release awssim.Release) {
	for _, image := range f.Images() {
		if strings.HasSuffix(image.Name, release.Version) {
			image.Deprecated = true
			f.AddImage(image)
		}
	}
}

func TestMinImageAgeSkipsAWithdrawnRelease(t *testing.T) {
	f := start(t, "")
	f.class.Spec.MinImageAge = "168h"
	assert.Equal(t, "al2023@v20261101", f.resolved().AMIs[0].Release)
	f.withdraw(f.PublishImage(awssim.ImageFault{}))
	f.clock.Step(3 * day)
	fix := f.PublishImage(awssim.ImageFault{})
	f.clock.Step(5 * day)
	assert.Equal(t, "al2023@v20261101", f.resolved().AMIs[0].Release, "the withdrawn release is old enough, and its fix is not")
	f.clock.Step(3 * day)
	assert.Equal(t, "al2023@"+fix.Version, f.resolved().AMIs[0].Release)
}

func TestNoTermSelectsAWithdrawnImage(t *testing.T) {
	tags := map[string]string{"role": "node"}
	for name, term := range map[string]v1.AMISelectorTerm{
		"alias": {Alias: "al2023@latest"},
		"name":  {Name: "amazon-eks-node-al2023-x86_64-standard-1.37-*"},
		"tags":  {Tags: tags},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, "1.37")
			f.withdraw(f.PublishImage(awssim.ImageFault{}))
			for _, image := range f.Images() {
				if strings.HasPrefix(image.Name, "amazon-eks-node-al2023-x86_64-standard-1.37-") {
					image.Tags = tags
					f.AddImage(image)
				}
			}
			f.clock.Step(2 * day)
			f.class.Spec.AMIFamily, f.class.Spec.AMISelectorTerms = v1.FamilyAL2023, []v1.AMISelectorTerm{term}
			assert.Equal(t, "al2023@v20261101", f.resolved().AMIs[0].Release)
		})
	}
}
