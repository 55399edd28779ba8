// Package store keeps typed values in ConfigMaps. Each write is a compare-and-swap, so of two
// processes that have loaded the same value, only one can change it.
package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Codec turns a value into a ConfigMap's data and back. A ConfigMap that does not exist has no data.
type Codec[T any] interface {
	Encode(T) (map[string]string, error)
	Decode(map[string]string) (T, error)
}

// ConfigMap is a value as it was last loaded from, or saved to, a ConfigMap in v1.StateNamespace.
// It is not safe for concurrent use.
type ConfigMap[T any] struct {
	// Value must not be changed in place. Save a changed copy.
	Value T

	codec  Codec[T]
	stored *corev1.ConfigMap
}

// Load reads the ConfigMap of that name. The reader must have no cache.
func Load[T any](ctx context.Context, apiReader client.Reader, name string, codec Codec[T]) (*ConfigMap[T], error) {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: name}}
	key := client.ObjectKeyFromObject(stored)
	if err := apiReader.Get(ctx, key, stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read ConfigMap %s: %w", key, err)
	}
	value, err := codec.Decode(stored.Data)
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s is damaged; %w", key, err)
	}
	return &ConfigMap[T]{Value: value, codec: codec, stored: stored}, nil
}

// Object returns the ConfigMap as it is stored. Its resource version is empty if it does not exist.
func (c *ConfigMap[T]) Object() *corev1.ConfigMap { return c.stored }

// Save is Write, unless the value is stored already.
func (c *ConfigMap[T]) Save(ctx context.Context, writer client.Writer, value T) error {
	data, err := c.codec.Encode(value)
	if err != nil || maps.Equal(data, c.stored.Data) {
		return err
	}
	return c.Write(ctx, writer, value)
}

// Write stores the value. It fails if anyone else has written the ConfigMap since it was loaded,
// and then has to be loaded again.
func (c *ConfigMap[T]) Write(ctx context.Context, writer client.Writer, value T) error {
	data, err := c.codec.Encode(value)
	if err != nil {
		return err
	}
	next := c.stored.DeepCopy()
	next.Data = data
	if next.ResourceVersion == "" {
		err = writer.Create(ctx, next)
	} else {
		err = writer.Update(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("write ConfigMap %s: %w", client.ObjectKeyFromObject(next), err)
	}
	c.Value = value
	c.stored = next
	return nil
}

// JSON is the Codec of a value that is kept as JSON under one key. A missing key is the zero value.
type JSON[T any] struct {
	Key string
	// WayOut tells a person what to do about a value that cannot be read.
	WayOut string
}

// Encode implements Codec.
func (j JSON[T]) Encode(value T) (map[string]string, error) {
	text, err := json.Marshal(value)
	return map[string]string{j.Key: string(text)}, err
}

// Decode implements Codec.
func (j JSON[T]) Decode(data map[string]string) (T, error) {
	var value T
	if data[j.Key] == "" {
		return value, nil
	}
	if err := json.Unmarshal([]byte(data[j.Key]), &value); err != nil {
		return value, fmt.Errorf("%s: %w", j.WayOut, err)
	}
	return value, nil
}
