package drift

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// inert lists the parts of a revision whose edit alone changes no node, each with the reason.
var inert = map[string]string{
	"nodePool":                         "names the revision's owner",
	"number":                           "counts revisions",
	"template.spec.nodeClassRef.group": "has one value",
	"template.spec.nodeClassRef.kind":  "has one value",
	"template.spec.requirements":       "are held against the node's labels",

	"class.subnetSelectorTerms":              "acts through resolved.subnets",
	"class.securityGroupSelectorTerms":       "acts through resolved.securityGroupIDs",
	"class.amiSelectorTerms":                 "acts through resolved.amis",
	"class.kubernetesVersion":                "acts through resolved.amis",
	"class.minImageAge":                      "acts through resolved.amis",
	"class.role":                             "acts through resolved.instanceProfile",
	"class.instanceProfile":                  "acts through resolved.instanceProfile",
	"class.launchTemplate":                   "acts through resolved.launchTemplate",
	"class.capacityReservationSelectorTerms": "acts through resolved.capacityReservations",
	"class.placementGroupSelector":           "acts through resolved.placementGroup",
	"class.declaredFeatures":                 "describes the image",

	"resolved.amis":                 "an image is compared by its ID",
	"resolved.subnets":              "a subnet is compared by its ID",
	"resolved.capacityReservations": "a reservation is compared by its ID",
	"resolved.placementGroup":       "a group is compared by its ID",
	"resolved.launchTemplate":       "a template is compared by its ID and version",
}

// poolPolicy lists the fields of a pool that say how its nodes are managed, and not what they are.
var poolPolicy = []string{"limits", "weight", "minNodes", "headroom", "disruption", "rollout", "deletionProtection"}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

// fill gives every leaf a value, with two elements in each list. The leaf at the path edited gets another.
func fill(v reflect.Value, path, edited string, leaf func(path string)) {
	n := int64(2)
	if path == edited {
		n = 3
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, edited, leaf)
		return
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), path, edited, leaf)
		return
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(element, path, edited, leaf)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key").Convert(v.Type().Key()), element)
		return
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[resource.Quantity]() {
			v.Set(reflect.ValueOf(*resource.NewQuantity(n<<30, resource.BinarySI)))
			break
		}
		for i := range v.NumField() {
			fill(v.Field(i), strings.Trim(path+"."+jsonName(v.Type().Field(i)), "."), edited, leaf)
		}
		return
	case reflect.String:
		v.SetString(strings.Repeat("x", int(n)))
	case reflect.Bool:
		v.SetBool(n == 2)
	default:
		v.SetInt(n)
	}
	leaf(path)
}

func filled(edited string, leaf func(string)) *revision {
	var r revision
	fill(reflect.ValueOf(&r).Elem(), "", edited, leaf)
	return &r
}

func TestEveryFieldHasADriftClass(t *testing.T) {
	var paths []string
	have := filled("none", func(path string) { paths = append(paths, path) })
	require.Greater(t, len(paths), 100)
	used := map[string]bool{}
	for _, path := range paths {
		if len(Between(have, filled(path, func(string) {}), nil)) > 0 {
			continue
		}
		excused := false
		for prefix := range inert {
			if path == prefix || strings.HasPrefix(path, prefix+".") {
				excused, used[prefix] = true, true
			}
		}
		assert.True(t, excused, "an edit of %s changes no node: compare it in fields.go, or list it as inert", path)
	}
	for prefix := range inert {
		assert.True(t, used[prefix], "%s is listed as inert, and is compared or gone", prefix)
	}
	for field := range reflect.TypeFor[v1.NodePoolSpec]().Fields() {
		if name := jsonName(field); name != "template" {
			assert.Contains(t, poolPolicy, name, "a field that shapes nodes belongs in the template, where revisions record it")
		}
	}
}

func TestEveryComparedFieldCanBeIgnored(t *testing.T) {
	source, err := os.ReadFile("../../../api/v1/rollout_drift.go")
	require.NoError(t, err)
	allowed := strings.Split(string(regexp.MustCompile(`Enum=(.*)`).FindSubmatch(source)[1]), ";")
	compared := []string{string(FieldImage), string(fieldSubnets), string(fieldReservations), string(fieldRequirements)}
	for _, in := range append(launchInputs(), keyedInputs()...) {
		compared = append(compared, string(in.field))
	}
	assert.ElementsMatch(t, compared, allowed)
}
