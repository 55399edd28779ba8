package install

import (
	"fmt"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Level is the compatibility level of this build. It rises with each release that changes the
// CRDs. A controller publishes it on its Lease.
const Level = 2

// fieldLevel is a field of a spec and the lowest level of controller that acts on it.
type fieldLevel struct {
	level int
	kind  string
	// path leads from the object's root, through any lists, to the field.
	path []string
}

// fieldLevels gets a row for each field that a release adds. An object needs the highest level
// among the fields that it sets, so one that uses nothing new goes on working with older controllers.
func fieldLevels() []fieldLevel {
	return []fieldLevel{
		{1, v1.KindNodePool, []string{"spec"}},
		{1, v1.KindEC2NodeClass, []string{"spec"}},
		{1, v1.KindClusterSettings, []string{"spec"}},
	}
}

// LevelError refuses a write that the resident controller would not act on.
type LevelError struct {
	Path           []string
	Needed, Served int
}

func (e *LevelError) Error() string {
	return fmt.Sprintf("%s needs a controller of compatibility level %d, and the one that runs this cluster has level %d; upgrade the controller first, or leave the field out",
		e.Path[len(e.Path)-1], e.Needed, e.Served)
}

// Check returns a *LevelError if a controller of the given level cannot serve the object, which
// is as the user wrote it, without defaults.
func Check(kind string, object map[string]any, served int) error {
	return check(fieldLevels(), kind, object, served)
}

func check(known []fieldLevel, kind string, object map[string]any, served int) error {
	for _, field := range known {
		if field.kind == kind && field.level > served && isSet(object, field.path) {
			return &LevelError{Path: field.path, Needed: field.level, Served: served}
		}
	}
	return nil
}

func isSet(value any, path []string) bool {
	if len(path) == 0 {
		return value != nil
	}
	switch value := value.(type) {
	case map[string]any:
		return isSet(value[path[0]], path[1:])
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return isSet(item, path) })
	}
	return false
}
