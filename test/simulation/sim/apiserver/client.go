package apiserver

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/tenon-sh/tenon/internal/kube"
)

var scheme = sync.OnceValue(kube.Scheme)

// ErrNotSimulated answers a request that this API server does not serve.
var ErrNotSimulated = errors.New("the simulated API server does not serve this request")

// Client is a controller-runtime client of a store.
type Client struct {
	Writer Writer
	// Transform, if set, is applied to what is read, as a cache's is.
	Transform func(any) (any, error)
	// BeforeWrite, if set, can fail a write before it has any effect.
	BeforeWrite func(client.Object) error
	// AfterWrite, if set, can turn the reply to a write that has been stored into an error.
	AfterWrite func(client.Object) error
}

var _ client.Client = Client{}

func resourceOf(obj client.Object) schema.GroupResource {
	return schema.GroupResource{Resource: strings.ToLower(reflect.TypeOf(obj).Elem().Name())}
}

func copyInto(obj, from client.Object) {
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

func (c Client) read(obj, from client.Object) error {
	copyInto(obj, from)
	if c.Transform == nil {
		return nil
	}
	_, err := c.Transform(obj)
	return err
}

// Get implements client.Reader.
func (c Client) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	c.Writer.mu.Lock()
	defer c.Writer.mu.Unlock()
	stored := c.Writer.table(reflect.TypeOf(obj)).get(key)
	if stored == nil {
		return apierrors.NewNotFound(resourceOf(obj), key.Name)
	}
	return c.read(obj, stored)
}

// List implements client.Reader. It answers in one page.
func (c Client) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	c.Writer.mu.Lock()
	defer c.Writer.mu.Unlock()
	options := (&client.ListOptions{}).ApplyOptions(opts)
	items := field(list, "Items")
	items.SetZero()
	for _, r := range candidates(c.Writer.table(reflect.PointerTo(items.Type().Elem())), items.Type().Elem(), options) {
		if !selected(r.object, options) {
			continue
		}
		item := reflect.New(items.Type().Elem())
		if err := c.read(item.Interface().(client.Object), r.object); err != nil {
			return err
		}
		items.Set(reflect.Append(items, item.Elem()))
	}
	return nil
}

func candidates(t *table, kind reflect.Type, options *client.ListOptions) []*row {
	if kind == reflect.TypeFor[corev1.Pod]() && options.FieldSelector != nil {
		if node, exact := options.FieldSelector.RequiresExactMatch("spec.nodeName"); exact {
			return t.index[nodeTerm(node)]
		}
	}
	return t.all
}

func selected(obj client.Object, options *client.ListOptions) bool {
	if options.Namespace != "" && options.Namespace != obj.GetNamespace() {
		return false
	}
	if options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(obj.GetLabels())) {
		return false
	}
	if options.FieldSelector == nil {
		return true
	}
	for _, r := range options.FieldSelector.Requirements() {
		if equal := fieldValue(obj, r.Field) == r.Value; equal == (r.Operator == selection.NotEquals) {
			return false
		}
	}
	return true
}

// fieldValue reads a path such as spec.nodeName.
func fieldValue(obj client.Object, path string) string {
	value := reflect.ValueOf(obj)
	for name := range strings.SplitSeq(path, ".") {
		value = reflect.Indirect(value)
		if !value.IsValid() {
			return ""
		}
		inner, known := jsonField(value, name)
		if !known {
			panic(fmt.Sprintf("%T has no field %s to select by", obj, path))
		}
		value = inner
	}
	return fmt.Sprint(value.Interface())
}

func (c Client) write(obj client.Object, do func() error) error {
	if c.BeforeWrite != nil {
		if err := c.BeforeWrite(obj); err != nil {
			return err
		}
	}
	if err := c.locked(do); err != nil || c.AfterWrite == nil {
		return err
	}
	return c.AfterWrite(obj)
}

func (c Client) locked(do func() error) error {
	c.Writer.mu.Lock()
	defer c.Writer.mu.Unlock()
	return do()
}

// change writes to an object that must exist.
func (c Client) change(obj client.Object, do func(stored client.Object) error) error {
	return c.write(obj, func() error {
		stored := c.Writer.stored(obj)
		if stored == nil {
			return apierrors.NewNotFound(resourceOf(obj), obj.GetName())
		}
		return do(stored)
	})
}

// Create implements client.Writer. Only a Node keeps its status.
func (c Client) Create(ctx context.Context, obj client.Object, _ ...client.CreateOption) error {
	return c.write(obj, func() error {
		if err := c.Writer.served(obj); err != nil {
			return err
		}
		if c.Writer.stored(obj) != nil {
			return apierrors.NewAlreadyExists(resourceOf(obj), obj.GetName())
		}
		created := obj.DeepCopyObject().(client.Object)
		_, isNode := obj.(*corev1.Node)
		if status := field(created, "Status"); status.IsValid() && !isNode {
			status.SetZero()
		}
		if err := admitDeclared(ctx, created); err != nil {
			return err
		}
		asStored(reflect.ValueOf(created))
		c.Writer.Create(created)
		copyInto(obj, created)
		return nil
	})
}

// Update implements client.Writer.
func (c Client) Update(ctx context.Context, obj client.Object, _ ...client.UpdateOption) error {
	return c.update(ctx, obj, false)
}

func (c Client) update(ctx context.Context, obj client.Object, status bool) error {
	return c.change(obj, func(stored client.Object) error {
		return c.store(ctx, obj, stored, obj.DeepCopyObject().(client.Object), status)
	})
}

// Patch implements client.Writer, for merge patches.
func (c Client) Patch(ctx context.Context, obj client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return c.patch(ctx, obj, patch, false)
}

func (c Client) patch(ctx context.Context, obj client.Object, patch client.Patch, status bool) error {
	if patch.Type() != types.MergePatchType {
		panic(fmt.Errorf("a patch of type %s: %w", patch.Type(), ErrNotSimulated))
	}
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	return c.change(obj, func(stored client.Object) error {
		patched := stored.DeepCopyObject().(client.Object)
		if err := merge(reflect.ValueOf(patched).Elem(), data); err != nil {
			return apierrors.NewBadRequest(err.Error())
		}
		return c.store(ctx, obj, stored, patched, status)
	})
}

// store takes either the status or all the rest from wanted, and answers with the result in reply.
func (c Client) store(ctx context.Context, reply, stored, wanted client.Object, status bool) error {
	err := check(stored, &metav1.Preconditions{UID: new(wanted.GetUID()), ResourceVersion: new(wanted.GetResourceVersion())})
	if err != nil {
		return err
	}
	next := wanted
	if status {
		asStored(field(wanted, "Status"))
		next = Shallow(stored)
		field(next, "Status").Set(field(wanted, "Status"))
	} else if err := prepareUpdate(ctx, stored, next); err != nil {
		return err
	}
	if !reflect.DeepEqual(stored, next) {
		c.Writer.Update(next)
	}
	copyInto(reply, next)
	return nil
}

// prepareUpdate puts back in next what only the server may change, and counts a new spec as a new generation.
func prepareUpdate(ctx context.Context, stored, next client.Object) error {
	if stored.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) > len(stored.GetFinalizers()) {
		return apierrors.NewForbidden(resourceOf(stored), stored.GetName(), errors.New("no new finalizers can be added if the object is being deleted"))
	}
	asStored(reflect.ValueOf(next))
	next.SetUID(stored.GetUID())
	next.SetResourceVersion(stored.GetResourceVersion())
	next.SetGeneration(stored.GetGeneration())
	next.SetCreationTimestamp(stored.GetCreationTimestamp())
	next.SetDeletionTimestamp(stored.GetDeletionTimestamp())
	next.SetDeletionGracePeriodSeconds(stored.GetDeletionGracePeriodSeconds())
	if status := field(next, "Status"); status.IsValid() {
		status.Set(field(stored, "Status"))
	}
	if sameSpec(stored, next) {
		return nil
	}
	admit(next)
	if err := admitDeclared(ctx, next); err != nil {
		return err
	}
	if !sameSpec(stored, next) {
		next.SetGeneration(stored.GetGeneration() + 1)
	}
	return nil
}

func sameSpec(a, b client.Object) bool {
	spec := field(a, "Spec")
	return !spec.IsValid() || equality.Semantic.DeepEqual(spec.Interface(), field(b, "Spec").Interface())
}

func check(stored client.Object, p *metav1.Preconditions) error {
	if p == nil {
		return nil
	}
	otherUID := p.UID != nil && *p.UID != "" && *p.UID != stored.GetUID()
	otherVersion := p.ResourceVersion != nil && *p.ResourceVersion != "" && *p.ResourceVersion != stored.GetResourceVersion()
	if otherUID || otherVersion {
		return apierrors.NewConflict(resourceOf(stored), stored.GetName(), errors.New("the object has been modified"))
	}
	return nil
}

// Delete implements client.Writer.
func (c Client) Delete(_ context.Context, obj client.Object, opts ...client.DeleteOption) error {
	options := (&client.DeleteOptions{}).ApplyOptions(opts)
	return c.change(obj, func(stored client.Object) error {
		if err := check(stored, options.Preconditions); err != nil {
			return err
		}
		c.Writer.Delete(stored, options.GracePeriodSeconds)
		return nil
	})
}

// Apply is not simulated.
func (Client) Apply(context.Context, runtime.ApplyConfiguration, ...client.ApplyOption) error {
	return ErrNotSimulated
}

// DeleteAllOf is not simulated.
func (Client) DeleteAllOf(context.Context, client.Object, ...client.DeleteAllOfOption) error {
	return ErrNotSimulated
}

// Status implements client.Client.
func (c Client) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource implements client.Client, for status and eviction.
func (c Client) SubResource(name string) client.SubResourceClient { return subresource{c, name} }

// Scheme implements client.Client.
func (Client) Scheme() *runtime.Scheme { return scheme() }

// RESTMapper knows no kind, since requests are told apart by their Go types.
func (Client) RESTMapper() meta.RESTMapper { return meta.NewDefaultRESTMapper(nil) }

// GroupVersionKindFor implements client.Client.
func (Client) GroupVersionKindFor(obj runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(obj, scheme())
}

// IsObjectNamespaced is not simulated.
func (Client) IsObjectNamespaced(runtime.Object) (bool, error) { return false, ErrNotSimulated }
