package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

func object(apiVersion, kind, spec string) string {
	return "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: web}\nspec:\n" + indent(2, spec)
}

func crossplaneObject(inner string) string {
	return object("kubernetes.crossplane.io/v1alpha2", "Object", "forProvider:\n  manifest:\n"+indent(4, inner))
}

func composition(patches string) string {
	return object("apiextensions.crossplane.io/v1", "Composition", "pipeline:\n- input:\n"+indent(4,
		"patchSets: [{name: common, patches: [{fromFieldPath: metadata.labels}]}]\nresources:\n- patches: "+patches+"\n  base:\n"+indent(4, crossplaneObject(karpenterPool))))
}

func helmRelease(chart, values string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "chart: {spec: {chart: "+chart+"}}\nvalues:\n"+indent(2, values))
}

func TestPoolsInsideOtherObjectsAndHelmValues(t *testing.T) {
	want := load(t, karpenterPool, manifest.Options{}).Pools
	values := "replicas: 2\nextraObjects:\n-\n" + indent(2, karpenterPool)
	for name, text := range map[string]string{
		"an Object":               crossplaneObject(karpenterPool),
		"an Object that names it": crossplaneObject(replace(karpenterPool, "metadata:\n  name: web\n", "")),
		"a Composition":           composition("[{type: PatchSet, patchSetName: common}, {fromFieldPath: spec.id, toFieldPath: spec.providerConfigRef.name}]"),
		"a Release":               object("helm.m.crossplane.io/v1beta1", "Release", "forProvider:\n  values:\n"+indent(4, values)),
		"a HelmRelease":           helmRelease("raw", values),
		"an Application's text":   object("argoproj.io/v1alpha1", "Application", "source:\n  helm:\n    values: |\n"+indent(6, values)),
		"an Application's object": object("argoproj.io/v1alpha1", "Application", "sources:\n- helm:\n    valuesObject:\n"+indent(6, values)),
		"values":                  values,
		"text in values":          "extraManifests:\n- |\n" + indent(2, karpenterPool),
	} {
		t.Run(name, func(t *testing.T) {
			assertReadsThePool(t, want, folder{"a.yaml": text})
			documents, findings := source.Parse("named.yaml", []byte(text))
			assert.Empty(t, findings)
			assert.Len(t, documents, 1)
		})
	}
}

func TestNoFileThatHoldsAPoolIsPassedOver(t *testing.T) {
	script := "#!/bin/sh\ncat <<EOF | kubectl apply -f -\n" + karpenterPool + "EOF\n"
	for name, tc := range map[string]struct{ file, text, place, advice string }{
		"a chart's own values":  {"values.yaml", "a: 1\nnodePools:\n  web: {requirements: []}\n", ":2: error", "helm template"},
		"the same in a release": {"a.yaml", helmRelease("nodes", "classes:\n- amiSelectorTerms: [{alias: al2023@latest}]"), ":8: error", "helm template"},
		"a template in values":  {"a.yaml", "extra:\n- |\n" + indent(2, replace(karpenterPool, "10", "{{ .Values.weight }}")), ":8: error", "helm template"},
		"a Helm template":       {"templates/_pool.tpl", "{{- range .Values.pools }}\n" + karpenterPool + "{{- end }}\n", ": error", "helm template"},
		"a Terraform template":  {"pool.tftpl", replace(karpenterPool, "  weight: 10", "%{ if a }\n  weight: 10\n%{ endif }"), ": error", "a Terraform template"},
		"a Jinja template":      {"pool.yaml.j2", "{% if a %}\n" + karpenterPool + "{% endif %}\n", ": error", "a Jinja template"},
		"a patched Composition": {"a.yaml", composition("[{toFieldPath: spec.forProvider.manifest.spec.weight}]"), ":17: error", "crossplane render"},
		"a function's template": {"a.yaml", object("apiextensions.crossplane.io/v1", "Composition", "template: |\n"+indent(2, karpenterPool)), ":7: error", "crossplane render"},
		"a patched Object":      {"a.yaml", crossplaneObject(karpenterPool) + "  references: [{patchesFrom: {name: a}}]\n", ":7: error", "--from-cluster"},
		"another kind":          {"a.yaml", object("kro.run/v1alpha1", "ResourceGraphDefinition", "template:\n"+indent(2, karpenterPool)), ":6: warning", "--from-cluster"},
		"a script":              {"install.sh", script, ":4: warning", "pass the YAML"},
		"no extension":          {"pool", karpenterPool, ":2: warning", "name it with -f"},
		"a module's inputs":     {"prod.tfvars", "pools = {\nweb = {consolidation_policy = \"WhenEmpty\"}\n}", ":2: warning", "pass the YAML"},
		"a misspelt kind":       {"a.yaml", crossplaneObject(replace(karpenterPool, "NodePool", "Nodepool")), ":7: error", "Nodepool cannot be converted"},
		"a misspelt group":      {"a.yaml", crossplaneObject(replace(karpenterPool, "karpenter.sh", "karpenter.io")), ":7: error", "did you mean karpenter.sh/v1?"},
		"a workflow":            {"ci.yaml", "run: |\n" + indent(2, script), ":5: warning", "inside a script"},
	} {
		t.Run(name, func(t *testing.T) {
			files := folder{tc.file: tc.text, "other.yaml": "a: 1"}.load(t, manifest.Options{})
			assert.Empty(t, files.Declarations)
			require.Len(t, files.Findings, 1)
			for _, want := range []string{tc.file, tc.place, tc.advice} {
				assert.Contains(t, files.Findings[0].String(), want)
			}
		})
	}
	assert.ErrorContains(t, load(t, script, manifest.Options{}).Findings.Err(), "inside a script")

	named := folder{"pool": karpenterPool}.load(t, manifest.Options{}, ".", "pool")
	assert.Empty(t, problems(named), "naming the file is what the warning advises")
	assert.Len(t, named.Pools, 1)
}

func TestWhatOnlyNamesAPoolIsUnrelated(t *testing.T) {
	files := folder{
		"node.yaml":          "{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: a}, spec: {nodeClassRef: {kind: EC2NodeClass}}}",
		"flux.yaml":          object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "healthChecks: [{apiVersion: karpenter.sh/v1, kind: NodePool, name: a}]"),
		"observed.yaml":      crossplaneObject(karpenterPool) + "  managementPolicies: [Observe]\n",
		"pool.go":            "ref := Spec{NodeClassRef: class}",
		"gke.yaml":           "nodePools: [{machineType: e2-medium}]\nprovisioner: ebs.csi.aws.com\nnodeSelector: {karpenter.sh/nodepool: a}",
		"values.schema.json": `{"$schema": "a", "properties": {"nodeClassRef": {"type": "object"}}}`,
	}.load(t, manifest.Options{})
	assert.Empty(t, files.Findings)
	assert.Empty(t, files.Declarations)
}

func TestEmptyInputIsReported(t *testing.T) {
	assert.ErrorContains(t, load(t, "\ufeff\n", manifest.Options{TerraformPlans: true}).Findings.Err(), "<stdin>: error: it is empty")
	files := folder{"a.yaml": karpenterPool, "b.yaml": ""}.load(t, manifest.Options{}, "a.yaml", "b.yaml")
	assert.Contains(t, problems(files), "b.yaml: warning: it is empty")
}

func controllerDeployment(container string) string {
	return object("apps/v1", "Deployment", "template:\n  spec:\n    containers:\n    - {name: proxy, env: [{name: RESERVED_ENIS, value: '7'}]}\n    -\n"+indent(6, container))
}

const controllerValues = `settings:
  interruptionQueue: prod
  reservedENIs: "1"
  clusterEndpoint: https://prod.example
  vmMemoryOverheadPercent: 0.08
  featureGates: {nodeRepair: false}
`

func TestTheControllersSettingsConvert(t *testing.T) {
	want := v1.ClusterSettingsSpec{Interruption: &v1.Interruption{Queue: "prod"}}
	want.Networking.ReservedInterfaces, want.Cluster.Endpoint = 1, "https://prod.example"
	for name, text := range map[string]string{
		"values":               controllerValues,
		"an umbrella's values": "karpenter:\n" + indent(2, controllerValues),
		"a HelmRelease":        helmRelease("karpenter", replace(controllerValues, `"1"`, "3")+"controller: {env: [{name: RESERVED_ENIS, value: '1'}]}"),
		"an Application": object("argoproj.io/v1alpha1", "Application", "source:\n  chart: karpenter\n  helm:\n"+
			"    parameters: [{name: settings.interruptionQueue, value: prod}]\n    values: |\n"+indent(6, replace(controllerValues, ": prod", ": dev"))),
		"a helm_release": resource("helm_release", `chart = "karpenter"`, "values = ["+heredoc(replace(controllerValues, `"1"`, "2"))+"\n]",
			`set = [{name = "settings.reservedENIs", value = 1}, {name = "settings.clusterName", value = lower(var.name)}]`),
		"the Deployment": controllerDeployment(`image: mirror.example/karpenter/controller:1.8.0
args: [--cluster-endpoint, "https://prod.example", --reserved-enis=1]
env:
- {name: INTERRUPTION_QUEUE, value: prod}
- {name: VM_MEMORY_OVERHEAD_PERCENT, value: "0.08"}
- {name: FEATURE_GATES, value: "NodeRepair=false,SpotToSpotConsolidation=true"}`),
		"the ConfigMap": `{apiVersion: v1, kind: ConfigMap, metadata: {name: karpenter-global-settings}, data: {aws.interruptionQueueName: prod,
aws.reservedENIs: "1", aws.clusterEndpoint: "https://prod.example", aws.vmMemoryOverheadPercent: "0.08", featureGates.nodeRepair: "false"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			files := load(t, text, manifest.Options{})
			require.Empty(t, problems(files))
			require.NotNil(t, files.Settings)
			assert.Equal(t, want, files.Settings.Spec)
			for _, note := range []string{"corrects that from real nodes", "Tenon repairs nodes unless", "while Karpenter still runs, name another queue"} {
				assert.Contains(t, notes(files), note)
			}
		})
	}
}

func notes(files *manifest.Files) (all string) {
	for _, finding := range files.Findings {
		all += finding.String() + "\n"
	}
	return all
}

func TestASettingThatIsNotCertainIsLeftOutAndSaysSo(t *testing.T) {
	const queue = "settings: {interruptionQueue: prod}"
	for want, files := range map[string]folder{
		"it has another value in dev.yaml":     {"dev.yaml": replace(queue, "prod", "dev"), "prod.yaml": queue},
		"Terraform computes it":                {"main.tf": resource("helm_release", "values = [yamlencode({settings = {interruptionQueue = var.queue}})]")},
		"the value of this placeholder":        {"a.yaml": replace(queue, "prod", `"${QUEUE}"`)},
		"a template fills it in":               {"a.yaml": replace(queue, "prod", `"{{ .queue }}"`)},
		"its value is in a ConfigMap":          {"a.yaml": controllerDeployment("env: [{name: KARPENTER_SERVICE}, {name: INTERRUPTION_QUEUE, valueFrom: {secretKeyRef: {name: a}}}]")},
		"these files have Tenon's own objects": {"a.yaml": queue, "b.yaml": karpenterPool, "c.yaml": "{apiVersion: tenon.sh/v1, kind: ClusterSettings, metadata: {name: default}}"},
	} {
		got := files.load(t, manifest.Options{})
		require.NoError(t, got.Findings.Err(), want)
		assert.Contains(t, notes(got), want)
		assert.True(t, got.Settings == nil || got.Settings.Spec.Interruption == nil, want)
	}
}

func TestOnlyAnExpiryThatWasWrittenStaysADeadline(t *testing.T) {
	const applied = `annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"template":{"spec":{FIELDS}}}}'}`
	const managed = `managedFields: [{operation: Apply, fieldsV1: {"f:spec": {FIELDS}}}]`
	for name, tc := range map[string]struct {
		expiry, metadata string
		deadline         v1.Duration
	}{
		"not set":                      {"null", "", ""},
		"written":                      {"720h", "", "720h"},
		"defaulted after kubectl":      {"720h", replace(applied, "FIELDS", ""), ""},
		"written for kubectl":          {"720h", replace(applied, "FIELDS", `"expireAfter":"720h"`), "720h"},
		"edited after kubectl":         {"24h", replace(applied, "FIELDS", ""), "24h"},
		"defaulted on the server":      {"720h", replace(managed, "FIELDS", ""), ""},
		"written for a server's apply": {"720h", replace(managed, "FIELDS", `"f:expireAfter": {}`), "720h"},
	} {
		files := load(t, replace(karpenterPool, "  name: web", "  name: web\n  "+tc.metadata)+"      expireAfter: "+tc.expiry, manifest.Options{})
		require.Len(t, files.Pools, 1, name)
		pool := files.Pools[0].Spec
		assert.Equal(t, tc.deadline, pool.Template.Spec.MaxLifetime, name)
		assert.Equal(t, tc.deadline != "", pool.Template.Spec.ExpireAfter == v1.Never, name)
		assert.Equal(t, v1.StrategyWaves, pool.Rollout.Strategy, name)
	}
}
