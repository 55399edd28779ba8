package main

import (
	"context"
	"fmt"
	"math"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// karpenter returns a solver that runs Karpenter's scheduler, with its default options, on
// the same types, allocatable figures and prices as Tenon's.
func karpenter(p problem) solver {
	log.SetLogger(logr.Discard())
	ctx := options.ToContext(context.Background(), &options.Options{
		PreferencePolicy: options.PreferencePolicyRespect, MinValuesPolicy: options.MinValuesPolicyStrict, IgnoreDRARequests: true,
	})
	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "default", UID: "default"}}
	pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"}
	for _, r := range p.requirements {
		pool.Spec.Template.Spec.Requirements = append(pool.Spec.Template.Spec.Requirements,
			karpv1.NodeSelectorRequirementWithMinValues{Key: r.Key, Operator: corev1.NodeSelectorOperator(r.Operator), Values: r.Values})
	}
	pools := []*karpv1.NodePool{pool}
	types := map[string][]*cloudprovider.InstanceType{}
	allowed := requirement.New(p.requirements...).Filter(requirement.OfType)
	for _, t := range p.types {
		if allowed.Matches(t.Labels) {
			types[pool.Name] = append(types[pool.Name], instanceType(t))
		}
	}
	pods := p.workload.Pods()
	daemons := p.daemonPods()
	client := fake.NewFakeClient()

	return func() (fleet, error) {
		cluster := state.NewCluster(clock.RealClock{}, client, nil)
		topology, err := provisioning.NewTopology(ctx, client, cluster, nil, pools, types, pods)
		if err != nil {
			return fleet{}, fmt.Errorf("build Karpenter's topology: %w", err)
		}
		results, err := provisioning.NewScheduler(ctx, client, pools, cluster, nil, topology, types, daemons,
			events.NewRecorder(&record.FakeRecorder{}), clock.RealClock{}, nil, nil).Solve(ctx, pods)
		if err != nil {
			return fleet{}, fmt.Errorf("run Karpenter's scheduler: %w", err)
		}
		var f fleet
		for _, claim := range results.NewNodeClaims {
			price := math.Inf(1)
			for _, t := range claim.InstanceTypeOptions {
				price = min(price, t.Offerings[0].Price)
			}
			f.nodes++
			f.pods += len(claim.Pods)
			f.price += price
		}
		return f, nil
	}
}

func instanceType(t *catalog.InstanceType) *cloudprovider.InstanceType {
	it := &cloudprovider.InstanceType{
		Name: t.Shape.Name, Requirements: scheduling.NewLabelRequirements(t.Labels),
		Capacity: t.Allocatable, Overhead: &cloudprovider.InstanceTypeOverhead{},
	}
	for key := range t.Labels {
		karpv1.WellKnownLabels.Insert(key)
	}
	var zones []string
	for _, o := range t.Offerings {
		if o.CapacityType == v1.CapacityOnDemand {
			zones = append(zones, o.Zone)
			it.Offerings = append(it.Offerings, &cloudprovider.Offering{Price: o.Price, Available: true,
				Requirements: scheduling.NewLabelRequirements(map[string]string{corev1.LabelTopologyZone: o.Zone, v1.LabelCapacityType: o.CapacityType})})
		}
	}
	it.Requirements.Add(
		scheduling.NewRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, zones...),
		scheduling.NewRequirement(v1.LabelCapacityType, corev1.NodeSelectorOpIn, v1.CapacityOnDemand))
	return it
}
