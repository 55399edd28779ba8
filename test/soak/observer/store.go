package observer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// write is one change of a key. A deletion has no value.
type write struct {
	KV struct{ Key, Value []byte }
}

// followStore watches, from the first revision on, through etcd's JSON gateway.
func (o *Observer) followStore(ctx context.Context) error {
	body, err := json.Marshal(map[string]any{"create_request": map[string]any{
		"key": []byte("/registry/"), "range_end": []byte("/registry0"), "start_revision": 1,
	}})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, o.config.Etcd+"/v3/watch", bytes.NewReader(body))
	if err != nil {
		return err
	}
	go func() {
		if err := o.readStore(request); ctx.Err() == nil {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.violate(Readable, "the watch of etcd ended: %v", err)
		}
	}()
	return nil
}

func (o *Observer) readStore(request *http.Request) error {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for stream := json.NewDecoder(response.Body); ; {
		var message struct {
			Result struct {
				Canceled bool
				Events   []write
			}
		}
		if err := stream.Decode(&message); err != nil || message.Result.Canceled {
			return fmt.Errorf("status %s, cancelled %t: %w", response.Status, message.Result.Canceled, err)
		}
		for _, w := range message.Result.Events {
			if err := o.apply(string(w.KV.Key), w.KV.Value, time.Now()); err != nil {
				return fmt.Errorf("%s: %w", w.KV.Key, err)
			}
		}
	}
}

func (o *Observer) apply(key string, value []byte, now time.Time) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	dir, name := path.Split(strings.TrimPrefix(key, "/registry/"))
	switch {
	case dir == "tenon.sh/nodeclaims/":
		before, err := store(o.claims, name, value)
		o.claimChanged(before, o.claims[name], now)
		return err
	case dir == "tenon.sh/nodepools/":
		before, err := store(o.pools, name, value)
		o.redeclare(now)
		o.checkVerdicts(before, o.pools[name])
		return err
	// A pool may still name a revision that has been deleted.
	case dir == "tenon.sh/nodepoolrevisions/" && len(value) > 0:
		_, err := store(o.revisions, name, value)
		return err
	case dir == "tenon.sh/ec2nodeclasses/":
		_, err := store(o.classes, name, value)
		o.redeclare(now)
		return err
	case dir == "minions/":
		before, err := store(o.nodes, name, value)
		if !ready(before) || !ready(o.nodes[name]) {
			o.unready[name] = now
		}
		return err
	case strings.HasPrefix(dir, "pods/"):
		before, err := store(o.pods, key, value)
		o.podChanged(before, o.pods[key], now)
		o.noteCrash(o.pods[key])
		return err
	case dir == "leases/kube-system/" && name == "tenon-controller":
		var lease coordinationv1.Lease
		err := decode(value, &lease)
		if o.leader = ""; lease.Spec.HolderIdentity != nil {
			o.leader = *lease.Spec.HolderIdentity
		}
		return err
	}
	return nil
}

// store records a write, and returns what the key held before.
func store[T any](objects map[string]*T, key string, value []byte) (*T, error) {
	before := objects[key]
	if len(value) == 0 {
		delete(objects, key)
		return before, nil
	}
	objects[key] = new(T)
	return before, decode(value, objects[key])
}

func decode(value []byte, into any) error {
	switch into.(type) {
	case *corev1.Pod, *corev1.Node, *coordinationv1.Lease:
		return runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), value, into.(runtime.Object))
	}
	return json.Unmarshal(value, into)
}
