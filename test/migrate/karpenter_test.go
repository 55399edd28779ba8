package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

// karpenter stands in for Karpenter's side of one test: a pool and class of the test's name, and
// nodes with claims and instances. It launches nothing, and drains the node of a deleted claim.
type karpenter struct {
	*harness.Test
	pool      *unstructured.Unstructured
	instances map[string]string

	mu sync.Mutex
	// stalled keeps it from draining.
	stalled bool
	// covers holds, for each claim in the order of deletion, how many of Tenon's nodes were up by then.
	covers  []int
	deleted []string
}

func object(h *harness.Test, format string, args ...any) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	require.NoError(h.T, yaml.Unmarshal(fmt.Appendf(nil, format, args...), o))
	return o
}

func installKinds(h *harness.Test) {
	for plural, kind := range map[string]string{"nodepools.karpenter.sh": "NodePool", "nodeclaims.karpenter.sh": "NodeClaim", "ec2nodeclasses.karpenter.k8s.aws": "EC2NodeClass"} {
		name, group, _ := strings.Cut(plural, ".")
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: plural}, Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.ClusterScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: name, Kind: kind},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			}}},
		}}
		require.NoError(h.T, client.IgnoreAlreadyExists(h.Client.Create(h.T.Context(), crd)))
		h.Until(kind+" to be served", func() bool {
			err := h.Client.Get(h.T.Context(), client.ObjectKey{Name: "none"}, object(h, "{apiVersion: %s/v1, kind: %s}", group, kind))
			return apierrors.IsNotFound(err)
		})
	}
}

// newKarpenter starts with nodes of 2 CPUs. The class's image is chosen by the given fields.
func newKarpenter(h *harness.Test, nodes int, image string) *karpenter {
	installKinds(h)
	k := &karpenter{Test: h, instances: map[string]string{}, pool: object(h, `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s, labels: {app.kubernetes.io/instance: from-git}}
spec:
  limits: {cpu: 100}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{nodes: "100%%"}]}
  template:
    metadata: {labels: {%[2]s: %[1]s}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: %[1]s}
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}`, h.Name, harness.TestLabel)}
	h.Create(k.pool, object(h, `
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: %[1]s}
spec: {role: %[2]s, subnetSelectorTerms: [{tags: {%[3]s: %[4]s}}], securityGroupSelectorTerms: [{tags: {%[3]s: %[4]s}}], %[5]s}`,
		h.Name, awssim.NodeRole, awssim.DiscoveryTag, awssim.ClusterName, image))
	for i := range nodes {
		k.addNode(fmt.Sprint("k", i))
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			k.reconcile(ctx)
		}
	})
	h.T.Cleanup(func() { stop(); running.Wait() })
	return k
}

func (k *karpenter) addNode(suffix string) {
	node := k.Node(suffix, "2", "8Gi")
	id := k.launch(node.Name)
	node.Labels[v1.LabelKarpenterNodePool], node.Spec.ProviderID, k.instances[node.Name] = k.Name, "aws:///us-east-1a/"+id, id
	k.Create(node, object(k.Test, `
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: %[1]s, labels: {karpenter.sh/nodepool: %[2]s}, finalizers: [karpenter.sh/termination]}
status: {nodeName: %[1]s}`, node.Name, k.Name))
}

// launch starts an instance with Karpenter's tags. It has no user data, so its Node is made by hand.
func (k *karpenter) launch(name string) string {
	api, ctx := ec2.NewFromConfig(k.AWSConfigAs(awssim.AdminAccessKey)), k.T.Context()
	_, err := api.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: new(k.AWS.AddImage(awssim.Image{}).ID)},
	})
	require.NoError(k.T, err)
	fleet, err := api.CreateFleet(ctx, &ec2.CreateFleetInput{
		Type: ec2types.FleetTypeInstant,
		TargetCapacitySpecification: &ec2types.TargetCapacitySpecificationRequest{
			TotalTargetCapacity: new(int32(1)), DefaultTargetCapacityType: ec2types.DefaultTargetCapacityTypeOnDemand,
		},
		LaunchTemplateConfigs: []ec2types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &ec2types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: &name, Version: new("1")},
			Overrides:                   []ec2types.FleetLaunchTemplateOverridesRequest{{InstanceType: "m5.large", SubnetId: &k.AWS.Subnets()[0].ID}},
		}},
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeInstance, Tags: []ec2types.Tag{
			{Key: new(v1.LabelKarpenterNodePool), Value: &k.Name},
			{Key: new("kubernetes.io/cluster/" + awssim.ClusterName), Value: new("owned")},
			{Key: new("eks:eks-cluster-name"), Value: new(awssim.ClusterName)},
		}}},
	})
	require.NoError(k.T, err)
	require.Len(k.T, fleet.Instances, 1, "%+v", fleet.Errors)
	return fleet.Instances[0].InstanceIds[0]
}

func (k *karpenter) claims(ctx context.Context) []unstructured.Unstructured {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "karpenter.sh/v1", "kind": "NodeClaimList"}}
	if err := k.Client.List(ctx, list, client.MatchingLabels{v1.LabelKarpenterNodePool: k.Name}); ctx.Err() == nil {
		assert.NoError(k.T, err)
	}
	return list.Items
}

func (k *karpenter) reconcile(ctx context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.shortenSettling(ctx)
	for _, claim := range k.claims(ctx) {
		if claim.GetDeletionTimestamp() == nil {
			k.removeStrayTaint(ctx, claim.GetName())
			continue
		}
		var own v1.NodeClaimList
		if !slices.Contains(k.deleted, claim.GetName()) && k.Client.List(ctx, &own, client.MatchingLabels{v1.LabelNodePool: k.Name}) == nil {
			up := slices.DeleteFunc(own.Items, func(c v1.NodeClaim) bool { return c.Leaving() || !c.Reached(v1.ConditionInitialized) })
			k.deleted, k.covers = append(k.deleted, claim.GetName()), append(k.covers, len(up))
		}
		if !k.stalled {
			_ = k.drain(ctx, &claim) // The next round tries again.
		}
	}
}

// shortenSettling edits the pool that a migration has created, as its user may. By default each node would be kept for 10 seconds.
func (k *karpenter) shortenSettling(ctx context.Context) {
	pool := k.Pool()
	if k.Client.Get(ctx, client.ObjectKeyFromObject(pool), pool) == nil && pool.Spec.Rollout.BakeTime == "" {
		_ = k.Client.Patch(ctx, pool, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"rollout":{"bakeTime":"0s"}}}`))) // The next round tries again.
	}
}

// removeStrayTaint takes Karpenter's taint off a node that Karpenter is not disrupting.
func (k *karpenter) removeStrayTaint(ctx context.Context, name string) {
	node := &corev1.Node{}
	if k.Client.Get(ctx, client.ObjectKey{Name: name}, node) == nil && cluster.HasTaint(node, v1.TaintKarpenterDisrupted) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintKarpenterDisrupted })
		_ = k.Client.Update(ctx, node) // The next round tries again.
	}
}

func (k *karpenter) drain(ctx context.Context, claim *unstructured.Unstructured) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.GetName()}}
	if err := k.Client.Patch(ctx, node, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"unschedulable":true}}`))); client.IgnoreNotFound(err) != nil {
		return err
	}
	var pods corev1.PodList
	if err := k.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return err
	}
	pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return cluster.WorkloadOf(&pod).Kind == "DaemonSet" })
	if len(pods.Items) > 0 {
		var errs []error
		for i := range pods.Items {
			errs = append(errs, k.Client.SubResource("eviction").Create(ctx, &pods.Items[i], &policyv1.Eviction{}))
		}
		return errors.Join(errs...)
	}
	if err := k.Client.Delete(ctx, node); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := k.AWS.Terminate(k.instances[node.Name]); err != nil {
		return err
	}
	claim.SetFinalizers(nil)
	return k.Client.Update(ctx, claim)
}

func (k *karpenter) stall(stalled bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stalled = stalled
}

// deletions returns how many of Tenon's nodes were up at each deletion of a claim.
func (k *karpenter) deletions() []int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.covers)
}
