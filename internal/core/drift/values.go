package drift

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// leaf is one scalar of a declaration. Two spellings of it, such as 1024Gi and 1Ti, have the same canonical form.
type leaf struct{ canonical, shown string }

// leaves holds the values that are set, by path.
type leaves map[string]leaf

// secret is a value that is compared and never shown.
type secret string

// flatten returns the scalars within a value. It uses reflection, so that a field added to a nested API type is compared without a change here.
func flatten(path string, value any) leaves {
	all := leaves{}
	all.add(path, reflect.ValueOf(value), false)
	return all
}

// add records the scalars of v. A zero value counts as unset unless it is explicit, as it is behind a pointer or in a map or slice.
func (l leaves) add(path string, v reflect.Value, explicit bool) {
	if !v.IsValid() {
		return
	}
	if v.IsZero() && !explicit {
		return
	}
	if value, ok := scalar(v); ok {
		l[path] = value
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		l.add(path, v.Elem(), true)
	case reflect.Map:
		for key, element := range v.Seq2() {
			l.add(fmt.Sprintf("%s[%v]", path, key), element, true)
		}
	case reflect.Slice:
		for i := range v.Len() {
			l.add(fmt.Sprintf("%s[%d]", path, i), v.Index(i), true)
		}
	default:
		for i := range v.NumField() {
			name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
			l.add(strings.TrimSuffix(path+"."+name, "."), v.Field(i), false)
		}
	}
}

func scalar(v reflect.Value) (leaf, bool) {
	switch value := v.Interface().(type) {
	case secret:
		return leaf{canonical: string(value)}, true
	case resource.Quantity:
		return leaf{canonicalQuantity(value), value.String()}, true
	case v1.EvictionThreshold:
		if q, err := resource.ParseQuantity(string(value)); err == nil {
			return leaf{canonicalQuantity(q), string(value)}, true
		}
	case v1.Duration, v1.DurationOrNever:
		if d, err := time.ParseDuration(v.String()); err == nil {
			return leaf{d.String(), v.String()}, true
		}
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice, reflect.Struct:
		return leaf{}, false
	}
	text := cmp.Or(fmt.Sprint(v), `""`)
	return leaf{text, text}, true
}

func canonicalQuantity(q resource.Quantity) string {
	return strconv.FormatInt(q.MilliValue(), 10)
}

func (l leaves) diff(want leaves, action v1.DriftAction) Report {
	both := maps.Clone(l)
	maps.Copy(both, want)
	var report Report
	for _, path := range slices.Sorted(maps.Keys(both)) {
		if from, to := l[path], want[path]; from.canonical != to.canonical {
			report = append(report, difference(path, from.shown, to.shown, action))
		}
	}
	return report
}
