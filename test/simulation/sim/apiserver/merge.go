package apiserver

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// merge applies a JSON merge patch to a Go value. It costs far less than turning the value into JSON and back.
func merge(target reflect.Value, patch json.RawMessage) error {
	_, custom := target.Addr().Interface().(json.Unmarshaler)
	if custom || patch[0] != '{' {
		target.SetZero()
		return json.Unmarshal(patch, target.Addr().Interface())
	}
	if target.Kind() == reflect.Pointer {
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		return merge(target.Elem(), patch)
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(patch, &members); err != nil {
		return err
	}
	for name, member := range members {
		var err error
		if target.Kind() == reflect.Map {
			err = mergeEntry(target, name, member)
		} else if f, known := jsonField(target, name); known {
			err = merge(f, member)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func mergeEntry(target reflect.Value, name string, patch json.RawMessage) error {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	key := reflect.ValueOf(name).Convert(target.Type().Key())
	if string(patch) == "null" {
		target.SetMapIndex(key, reflect.Value{})
		return nil
	}
	entry := reflect.New(target.Type().Elem()).Elem()
	if old := target.MapIndex(key); old.IsValid() {
		entry.Set(old)
	}
	err := merge(entry, patch)
	target.SetMapIndex(key, entry)
	return err
}

func jsonField(target reflect.Value, name string) (reflect.Value, bool) {
	for i := range target.NumField() {
		f := target.Type().Field(i)
		tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if tag == name {
			return target.Field(i), true
		}
		if tag == "" && f.Anonymous {
			if inner, found := jsonField(target.Field(i), name); found {
				return inner, true
			}
		}
	}
	return reflect.Value{}, false
}

// asStored gives a value what being stored as JSON would: times in whole seconds, and nil for what is empty.
func asStored(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			asStored(v.Elem())
		}
	case reflect.Struct:
		if at, ok := v.Addr().Interface().(*metav1.Time); ok {
			at.Time = at.Truncate(time.Second)
			return
		}
		for i := range v.NumField() {
			if f := v.Field(i); f.CanSet() {
				asStored(f)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			asStored(v.Index(i))
		}
		if v.Len() == 0 {
			v.SetZero()
		}
	case reflect.Map:
		if v.Len() == 0 {
			v.SetZero()
		}
		if v.Type().Elem().Kind() == reflect.String {
			return
		}
		for _, key := range v.MapKeys() {
			entry := reflect.New(v.Type().Elem()).Elem()
			entry.Set(v.MapIndex(key))
			asStored(entry)
			v.SetMapIndex(key, entry)
		}
	}
}
