package state

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/market"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// pageSize keeps a list of a large cluster's pods to few requests, none of which strains the API server.
const pageSize = 2000

// Watched returns an empty object of each kind that a snapshot is made from.
func Watched() []client.Object {
	return []client.Object{
		&v1.ClusterSettings{},
		&v1.NodePool{},
		&v1.EC2NodeClass{},
		&v1.NodePoolRevision{},
		&v1.NodeClaim{},
		&corev1.Node{},
		&corev1.Pod{},
		&corev1.Namespace{},
		&corev1.LimitRange{},
		&corev1.PersistentVolume{},
		&corev1.PersistentVolumeClaim{},
		&storagev1.StorageClass{},
		&storagev1.CSINode{},
		&storagev1.VolumeAttachment{},
		&appsv1.DaemonSet{},
		&appsv1.Deployment{},
		&appsv1.StatefulSet{},
		&policyv1.PodDisruptionBudget{},
	}
}

// Read takes one look at a cluster and at what EC2 offers, and writes nothing.
// A cluster without Tenon's CRDs reads as one without pools.
func Read(ctx context.Context, c client.Reader, clients *aws.Clients) (*State, error) {
	s, err := ReadObjects(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := s.ReadMarket(ctx, clients); err != nil {
		return nil, err
	}
	return s, nil
}

// ReadObjects is the half of Read that needs no AWS. Until ReadMarket, the pools have no instance types.
func ReadObjects(ctx context.Context, c client.Reader) (*State, error) {
	s := New(nil, clock.RealClock{})
	if err := s.listAll(ctx, c); err != nil {
		return nil, err
	}
	close(s.synced)
	return s, nil
}

// ListedPods returns every pod that ReadObjects has read, including those that a snapshot leaves out.
func (s *State) ListedPods() []*corev1.Pod { return s.listedPods }

// ReadMarket is the other half of Read.
func (s *State) ReadMarket(ctx context.Context, clients *aws.Clients) error {
	s.market = market.New(clients, s.clock)
	s.loadMarket(ctx, s.reservations())
	if err := s.MarketError(); err != nil {
		return fmt.Errorf("read EC2's instance types: %w", err)
	}
	return nil
}

// ReadCluster returns a snapshot of ReadObjects.
func ReadCluster(ctx context.Context, c client.Reader) (*cluster.Snapshot, error) {
	s, err := ReadObjects(ctx, c)
	if err != nil {
		return nil, err
	}
	return s.Snapshot(), nil
}

func (s *State) listAll(ctx context.Context, c client.Reader) error {
	scheme := kube.Scheme()
	var group errgroup.Group
	for _, obj := range Watched() {
		group.Go(func() error {
			kind, err := apiutil.GVKForObject(obj, scheme)
			if err != nil {
				return err
			}
			empty, err := scheme.New(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err != nil {
				return err
			}
			return s.list(ctx, c, empty)
		})
	}
	return group.Wait()
}

func (s *State) list(ctx context.Context, c client.Reader, emptyList runtime.Object) error {
	for next := ""; ; {
		page, _ := emptyList.DeepCopyObject().(client.ObjectList)
		err := c.List(ctx, page, client.Limit(pageSize), client.Continue(next))
		if meta.IsNoMatchError(err) {
			return nil
		}
		if err == nil {
			err = meta.EachListItem(page, func(obj runtime.Object) error {
				if pod, isPod := obj.(*corev1.Pod); isPod {
					s.listedPods = append(s.listedPods, pod)
				}
				s.Observe(obj)
				return nil
			})
		}
		if err != nil {
			return fmt.Errorf("read the cluster: %w", err)
		}
		next = page.GetContinue()
		if next == "" {
			return nil
		}
	}
}
