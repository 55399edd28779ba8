package docs_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
	"github.com/tenon-sh/tenon/test/harness"
)

// A first pool is all that its cluster has, so its minNodes must hold the system pods with no further launch.
func TestFirstPoolsRunTheAddOnsAndTheChart(t *testing.T) {
	t.Parallel()
	sources := map[string]string{}
	for _, name := range []string{"examples/quickstart/main.tf", "examples/eks/main.tf"} {
		sources[name] = string(read(t, name))
	}
	for _, s := range snippets(t, "hcl") {
		if s.page == "README.md" || s.page == "docs/getting-started.md" {
			sources[s.page] += s.text + "\n"
		}
	}
	require.Len(t, sources, 4)
	chart, types := chartPods(t), workload.Types(nil)
	for name, text := range sources {
		t.Run(name, func(t *testing.T) {
			c := ct.New(types...)
			minNodes, requirements := firstPool(t, text)
			pool := c.Pool("default", requirements...)
			pool.Spec.MinNodes = minNodes
			// The nodes come first, since Terraform creates the pool before the add-ons that need it.
			nodes := scheduler.Provision(c.Snapshot(), ct.Now()).Nodes
			require.Len(t, nodes, 2)
			for i, n := range nodes {
				assert.Equal(t, []string{v1.CapacityOnDemand}, n.Spec.CapacityTypes)
				assert.Equal(t, "amd64", n.Type.Shape.Arch)
				c.Node(fmt.Sprint("node-", i), pool, n.Type.Shape.Name, n.Zone).Node.Labels[v1.LabelCapacityType] = n.CapacityType
			}
			addOns(c)
			c.Pending(chart...)
			plan := scheduler.Provision(c.Snapshot(), ct.Now())
			assert.Empty(t, plan.WhyIncomplete())
			assert.Empty(t, plan.Nodes)
			assert.Len(t, plan.Placed, 8)
		})
	}
}

// addOns adds EKS's usual add-ons, with about the requests that they ship with.
func addOns(c *ct.Cluster) {
	memory := func(quantity string) ct.PodOption { return ct.Request("memory", quantity) }
	c.DaemonSet("aws-node", "50m")
	c.DaemonSet("kube-proxy", "100m")
	c.DaemonSet("eks-pod-identity-agent", "0")
	c.DaemonSet("ebs-csi-node", "30m", memory("120Mi"))
	for _, app := range []struct{ name, cpu, memory string }{
		{"coredns", "100m", "70Mi"}, {"ebs-csi-controller", "60m", "240Mi"}, {"metrics-server", "100m", "200Mi"},
	} {
		c.Pending(ct.Pods(app.name, 2, app.cpu, memory(app.memory), ct.Apart(corev1.LabelHostname, app.name))...)
	}
}

func chartPods(t *testing.T) []*corev1.Pod {
	objects, err := harness.RenderChart(t.Context())
	require.NoError(t, err)
	var deployment appsv1.Deployment
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment))
		}
	}
	return ct.Pods("tenon", int(*deployment.Spec.Replicas), "0", func(p *corev1.Pod) {
		p.Labels, p.Spec = deployment.Spec.Template.Labels, deployment.Spec.Template.Spec
	})
}

// firstPool reads min_nodes and the requirements of the first tenon_node_pool in some HCL.
func firstPool(t *testing.T, text string) (minNodes int32, requirements []v1.Requirement) {
	file, problems := hclsyntax.ParseConfig([]byte(text), "main.tf", hcl.InitialPos)
	require.False(t, problems.HasErrors(), problems.Error())
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		if block.Type != "resource" || block.Labels[0] != "tenon_node_pool" {
			continue
		}
		// References to other resources have no value here, and leave the literals beside them intact.
		count, _ := block.Body.Attributes["min_nodes"].Expr.Value(nil)
		template, _ := block.Body.Attributes["template"].Expr.Value(nil)
		if list, ok := template.GetAttr("spec").AsValueMap()["requirements"]; ok {
			for _, item := range list.AsValueSlice() {
				r := v1.Requirement{Key: item.GetAttr("key").AsString(), Operator: v1.Operator(item.GetAttr("operator").AsString())}
				for _, value := range item.GetAttr("values").AsValueSlice() {
					r.Values = append(r.Values, value.AsString())
				}
				requirements = append(requirements, r)
			}
		}
		n, _ := count.AsBigFloat().Int64()
		return int32(n), requirements
	}
	require.FailNow(t, "there is no tenon_node_pool")
	return 0, nil
}
