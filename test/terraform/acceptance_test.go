package terraform_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/provider"
	"github.com/tenon-sh/tenon/test/harness"
)

const poolAddress = "tenon_node_pool.test"

// fleet is a configuration of settings, a class and a pool.
type fleet struct {
	name, class, image string
	// respelt writes the same meaning in other words.
	respelt, protected bool
	// longBake leaves the test time to make a new node fail.
	longBake bool
}

func (f fleet) String() string {
	requirements := []string{
		`{ key = "karpenter.k8s.aws/instance-family", operator = "In", values = ["m5", "c5"] }`,
		`{ key = "karpenter.k8s.aws/instance-cpu", operator = "Lt", values = ["8"] }`,
		`{ key = "karpenter.sh/capacity-type", operator = "In", values = ["on-demand"] }`,
		`{ key = "kubernetes.io/arch", operator = "Exists" }`,
	}
	cpu, node, bake := "1000", "", "2s"
	if f.respelt {
		slices.Reverse(requirements)
		requirements[3] = strings.Replace(requirements[3], `"m5", "c5"`, `"c5", "m5"`, 1)
		cpu, node, bake = `"1k"`, "expire_after = \"720h0m0s\"\ntaints = []", "0m2s"
	}
	if f.longBake {
		bake = "1h"
	}
	return declareClass(f.class, f.image, `kubelet = { cluster_dns = ["10.100.0.10"] }`) + fmt.Sprintf(`
resource "tenon_cluster_settings" "test" {
  limits = { cpu = %[2]s }
}

resource "tenon_node_pool" "test" {
  name                = %[1]q
  node_class_revision = tenon_ec2_node_class.test.revision
  min_nodes           = 1
  limits              = { cpu = %[2]s }
  deletion_protection = %[6]t
  rollout             = { start_delay = "0s", bake_time = %[5]q, max_surge = 1, gates = { toleration = "1s" } }
  template = {
    spec = {
      node_class_ref = { name = tenon_ec2_node_class.test.name }
      requirements   = [%[3]s]
      %[4]s
    }
  }
}
`, f.name, cpu, strings.Join(requirements, ",\n"), node, bake, f.protected)
}

// The provider is the only controller throughout.
func TestAcceptance(t *testing.T) {
	for _, binary := range binaries() {
		t.Run(binary, func(t *testing.T) {
			h := suite.Test(t)
			useSandbox(t, h, binary)
			newProvider, err := provider.New("test")
			require.NoError(t, err)
			resource.UnitTest(t, resource.TestCase{
				ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){"tenon": providerserver.NewProtocol6WithError(newProvider())},
				Steps:                    lifeOfAFleet(h, binary),
				CheckDestroy:             check(func() { assertNothingIsLeft(h) }),
			})
		})
	}
}

// useSandbox gives this process the sandbox's environment, since the provider runs in it.
func useSandbox(t *testing.T, h *harness.Test, binary string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(h.Environ(), entry) {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for name, value := range h.Variables() {
		t.Setenv(name, value)
	}
	t.Setenv("TF_ACC_TERRAFORM_PATH", harness.Tool(t, binary))
	if binary == "tofu" {
		t.Setenv("TF_ACC_PROVIDER_HOST", "registry.opentofu.org")
		t.Setenv("TF_ACC_PROVIDER_NAMESPACE", "hashicorp")
	}
}

func check(assertions func()) resource.TestCheckFunc {
	return func(*terraform.State) error {
		assertions()
		return nil
	}
}

func expect(checks ...plancheck.PlanCheck) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: checks}
}

// phrase matches text however Terraform wraps it.
func phrase(text string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(text), " ", `\s+`))
}

// lifeOfAFleet relies on the framework, which demands an empty plan after each step that applies.
func lifeOfAFleet(h *harness.Test, binary string) []resource.TestStep {
	t := h.T
	first := fleet{name: h.Name, class: h.Name, image: harness.Image}
	respelt, upgraded := first, first
	respelt.respelt = true
	upgraded.image = "al2023@" + h.AWS.PublishImage(awssim.ImageFault{}).Version
	broken, renamed := upgraded, upgraded
	broken.image = "al2023@" + h.AWS.PublishImage(awssim.ImageFault{}).Version
	broken.longBake = true
	renamed.class += "-2"
	renamed.name += "-2"
	protected := upgraded
	protected.protected = true

	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: h.Name}}
	web := h.Deployment("web", 2, "100m")
	web.Spec.Template.Spec.NodeSelector = nil
	updatesPool := expect(plancheck.ExpectResourceAction(poolAddress, plancheck.ResourceActionUpdate))
	var (
		instances []string
		launched  int
	)
	hasANewNode := check(func() {
		now := instanceIDs(h, h.Name)
		assert.Len(t, now, 1)
		assert.NotEqual(t, instances, now)
		instances = now
		assertLeaseIsFree(h)
	})
	importKind := resource.ImportBlockWithID
	if binary == "terraform" { // OpenTofu has no identities.
		importKind = resource.ImportBlockWithResourceIdentity
	}
	return []resource.TestStep{
		{Config: first.String(), Check: resource.ComposeTestCheckFunc(hasANewNode, resource.TestCheckResourceAttr(poolAddress, "convergence", "converged"))},
		{Config: respelt.String(), PlanOnly: true},
		{Config: respelt.String(), ResourceName: poolAddress, ImportState: true, ImportStateKind: importKind, ImportStateId: idFor(importKind, h.Name)},
		{ // An edit from outside shows, and is reverted.
			PreConfig: func() { h.Update(pool, func() { pool.Spec.Weight = 7 }) },
			Config:    first.String(), ConfigPlanChecks: updatesPool,
			Check: check(func() {
				h.Get(pool)
				assert.NotEqualValues(t, 7, pool.Spec.Weight)
				assert.Equal(t, instances, instanceIDs(h, h.Name))
			}),
		},
		{Config: upgraded.String(), ConfigPlanChecks: updatesPool, Check: hasANewNode},
		{
			PreConfig: func() {
				var failing sync.WaitGroup
				old := instances
				failing.Go(func() { h.FailNewNode(h.Name, old...) })
				t.Cleanup(failing.Wait)
			},
			Config: broken.String(), ExpectError: phrase("has not converged"),
		},
		{ // The same again retries nothing, and the state says where the pool stands.
			PreConfig: func() { launched = h.AWS.Launched() },
			Config:    broken.String(), ConfigPlanChecks: expect(plancheck.ExpectEmptyPlan()),
			Check: resource.TestCheckResourceAttr(poolAddress, "convergence", "stalled"),
		},
		{
			PreConfig: func() {
				assert.Equal(t, launched, h.AWS.Launched())
				instances = instanceIDs(h, h.Name)
			},
			Config: protected.String(),
			Check:  check(func() { assert.ErrorContains(t, h.Client.Delete(t.Context(), pool), "deletionProtection") }),
		},
		{Config: protected.String(), Destroy: true, ExpectError: phrase("is protected from deletion")},
		{Config: upgraded.String()},
		{ // A pool whose node has died is repaired.
			PreConfig: func() {
				h.SetNodeState(h.Nodes(h.Name)[0].Name, kubelet.NodeUnreachable)
				h.Until("the node is not Ready", func() bool { return !isReady(h.Nodes(h.Name)[0]) })
				require.NoError(t, h.AWS.Terminate(instances[0]))
			},
			Config: upgraded.String(), ConfigPlanChecks: updatesPool, Check: hasANewNode,
		},
		{
			Config: fleet{name: h.Name, class: renamed.class, image: renamed.image}.String(),
			Check:  check(func() { h.WaitGone(h.Class()) }),
		},
		{ // The budget lets the pods leave the old pool only once the new one is there.
			PreConfig: func() {
				h.Create(web, h.Budget("web", 1))
				h.WaitAvailable(web)
			},
			Config: renamed.String(), ConfigPlanChecks: updatesPool,
			Check: check(func() {
				assert.Empty(t, h.Instances(h.Name))
				assert.Len(t, h.Instances(renamed.name), 1)
				assert.Equal(t, h.Nodes(renamed.name)[0].Name, h.WaitAvailable(web)[0].Spec.NodeName)
				h.Delete(web, h.Budget("web", 1))
			}),
		},
	}
}

func idFor(kind resource.ImportStateKind, name string) string {
	if kind == resource.ImportBlockWithID {
		return name
	}
	return ""
}

func isReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
