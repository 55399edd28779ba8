package resolve

import (
	"cmp"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// MovingSelectors describes each of the class's selectors that can resolve to a newer image without an edit.
func MovingSelectors(class *v1.EC2NodeClassSpec) []string {
	var moving []string
	for _, t := range class.AMISelectorTerms {
		latest := t.Alias != "" && t.Alias.Release() == v1.LatestRelease
		if latest || len(t.Tags) > 0 || t.SSMParameter != "" || strings.ContainsAny(t.Name, "*?") {
			moving = append(moving, describeTerm(t))
		}
	}
	if t := class.LaunchTemplate; t != nil && len(class.AMISelectorTerms) == 0 {
		if version := cmp.Or(t.Version, "$Default"); strings.HasPrefix(version, "$") {
			moving = append(moving, "version "+version+" of launch template "+cmp.Or(t.Name, t.ID))
		}
	}
	return moving
}
