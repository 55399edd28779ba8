package manifest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/render"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

// karpenterPool is what each test keeps in some other form.
const karpenterPool = `apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: web
spec:
  weight: 10
  template:
    spec:
      nodeClassRef: {name: default}
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, c5.large]}
`

// poolInHCL is the same, in a form that is also JSON.
const poolInHCL = `{
  "apiVersion": "karpenter.sh/v1",
  "kind": "NodePool",
  "metadata": {"name": "web"},
  "spec": {
    "weight": 10,
    "template": {"spec": {
      "nodeClassRef": {"name": "default"},
      "requirements": [{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["m5.large", "c5.large"]}]
    }}
  }
}`

type folder map[string]string

// load reads the files as a folder, or only the named ones. Findings name files without the folder.
func (f folder) load(t *testing.T, options manifest.Options, names ...string) *manifest.Files {
	dir := t.TempDir()
	for name, text := range f {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	t.Chdir(dir)
	if len(names) == 0 {
		names = []string{"."}
	}
	return manifest.Load(t.Context(), names, nil, options)
}

func (f folder) edited(edit func(string) string) folder {
	edited := folder{}
	for name, text := range f {
		edited[name] = edit(text)
	}
	return edited
}

// lineOf returns the line of the one file that has the text.
func (f folder) lineOf(t *testing.T, text string) (file string, line int) {
	for name, contents := range f {
		if before, _, found := strings.Cut(contents, text); found {
			return name, 1 + strings.Count(before, "\n")
		}
	}
	require.Fail(t, "no file has "+text)
	return "", 0
}

func indent(spaces int, text string) string {
	margin := strings.Repeat(" ", spaces)
	return margin + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin) + "\n"
}

func resource(kind string, arguments ...string) string {
	return "# Nodes\nresource \"" + kind + "\" \"web\" {\n" + strings.Join(arguments, "\n") + "\n}\n"
}

func heredoc(text string) string { return "<<-YAML\n" + indent(4, text) + "  YAML" }

func replace(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func quote(t *testing.T, text string) string {
	encoded, err := json.Marshal(text)
	require.NoError(t, err)
	return string(encoded)
}

// problems returns the errors and warnings, one a line.
func problems(files *manifest.Files) string {
	var lines []string
	for _, finding := range files.Findings {
		if finding.Severity != source.Note {
			lines = append(lines, finding.String())
		}
	}
	return strings.Join(lines, "\n")
}

// assertReadsThePool checks the result, also as Windows saves the files, and that a mistake is reported where it stands.
func assertReadsThePool(t *testing.T, want []*v1.NodePool, files folder) {
	require.Len(t, want, 1)
	windows := files.edited(func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err)
		return encoded
	})
	got := windows.load(t, manifest.Options{})
	require.Empty(t, problems(got))
	assert.Equal(t, want, got.Pools)

	misspelt := files.edited(func(text string) string { return replace(text, "operator", "operater") })
	file, line := misspelt.lineOf(t, "operater")
	findings := misspelt.load(t, manifest.Options{}).Findings
	require.Len(t, findings, 1)
	assert.Equal(t, []any{file, line, "unknown field; did you mean operator?"}, []any{findings[0].File, findings[0].Line, findings[0].Message})
}

func TestPoolsInsideTerraform(t *testing.T) {
	want := load(t, karpenterPool, manifest.Options{}).Pools
	template := replace(karpenterPool, "name: web", "name: ${name}", "  weight: 10\n", "%{ if weight > 0 ~}\n  weight: ${weight}\n%{ endif ~}\n",
		"[m5.large, c5.large]", "${jsonencode(types)}")
	loop := replace(karpenterPool, "      - {key", "%{ for key in [\"type\"] ~}\n      - {key", "instance-type", "instance-${key}") + "%{ endfor ~}\n"
	for name, files := range map[string]folder{
		"a heredoc":           {"main.tf": resource("kubectl_manifest", "yaml_body = "+heredoc(karpenterPool))},
		"a quoted string":     {"main.tofu": resource("kubectl_manifest", "yaml_body = "+quote(t, karpenterPool))},
		"yamlencode":          {"main.tf": resource("kubectl_manifest", "yaml_body = yamlencode("+poolInHCL+")")},
		"kubernetes_manifest": {"main.tf": resource("kubernetes_manifest", "manifest = "+replace(poolInHCL, "10", `"10"`))},
		"yamldecode":          {"main.tf": resource("kubernetes_manifest", "manifest = yamldecode("+heredoc(karpenterPool)+"\n)")},
		"a loop":              {"main.tf": resource("kubectl_manifest", "yaml_body = <<YAML\n"+loop+"YAML")},
		"a file that two modules share": {
			"pool.yaml":    karpenterPool,
			"dev/main.tf":  resource("kubectl_manifest", `yaml_body = file("${path.module}/../pool.yaml")`),
			"prod/main.tf": resource("kubectl_manifest", `yaml_body = file("../pool.yaml")`),
		},
		"a template file": {
			"pool.tftpl": template,
			"main.tf": resource("kubernetes_manifest",
				`manifest = yamldecode(templatefile("pool.tftpl", {name = "web", weight = 10, types = ["m5.large", "c5.large"], unused = var.a}))`),
		},
		"a local in another file": {"locals.tf": "locals {\npool = " + poolInHCL + "\n}\n", "main.tf": resource("kubernetes_manifest", "manifest = local.pool")},
		"for_each over a local": {"main.tf": "locals {\npools = {web = {weight = 10}}\n}\n" + resource("kubectl_manifest", "for_each = local.pools",
			"yaml_body = "+heredoc(replace(karpenterPool, "web", "${each.key}", "10", `${lookup(each.value, "weight", 1)}`)))},
		"beside one whose count is 0": {
			"main.tf": resource("kubectl_manifest", "count = 1", "yaml_body = "+heredoc(karpenterPool)),
			"off.tf":  resource("kubectl_manifest", "count = false ? 1 : 0", "yaml_body = "+heredoc(strings.Split(karpenterPool, "  template")[0])),
		},
		"Helm values":           {"main.tf": resource("helm_release", `chart = "raw"`, "values = ["+heredoc("resources:\n-\n"+indent(2, karpenterPool))+"\n]")},
		"encoded Helm values":   {"main.tf": resource("helm_release", "values = [yamlencode({extraObjects = ["+poolInHCL+"], image = var.image})]")},
		"JSON syntax":           {"main.tf.json": `{"resource": {"kubernetes_manifest": {"web": {"manifest": ` + poolInHCL + `}}}}`},
		"YAML in JSON syntax":   {"main.tf.json": `{"locals": {"n": "web"},` + "\n" + `"resource": {"kubectl_manifest": {"web": {"yaml_body": ` + quote(t, replace(karpenterPool, "web", "${local.n}")) + `}}}}`},
		"a Crossplane Object":   {"main.tf": resource("kubectl_manifest", "yaml_body = "+heredoc(crossplaneObject(karpenterPool)))},
		"a template by itself":  {"pool.yaml.tmpl": karpenterPool},
		"beside unrelated code": {"pool.yaml": karpenterPool, "broken.tf": "resource {{{", "latin.tf": "# caf\xe9", "vpc.tf": resource("aws_vpc", "cidr_block = var.cidr")},
	} {
		t.Run(name, func(t *testing.T) {
			if files["latin.tf"] != "" {
				assert.Empty(t, problems(files.load(t, manifest.Options{})))
				delete(files, "latin.tf")
			}
			assertReadsThePool(t, want, files)
		})
	}
}

func TestUnrelatedResourcesNeverFailAFolder(t *testing.T) {
	const web = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 2}\n"
	files := folder{
		"pool.yaml": karpenterPool, "web.yaml": web,
		"a.tf": resource("kubectl_manifest", `yaml_body = file("web.yaml")`),
		"b.tf": resource("kubectl_manifest", "for_each = data.http.crds", "yaml_body = each.value"),
		"c.tf": resource("kubectl_manifest", "yaml_body = "+heredoc(replace(web, "2", "${var.n}"))),
		"d.tf": resource("helm_release", `chart = "nginx"`, `values = [file("absent.yaml"), yamlencode({nodePool = "karpenter-spot"})]`),
		"e.tf": "locals {\na = [local.a, local.a]\n}\n" + resource("kubernetes_manifest", "manifest = local.a"),
		"f.tf": "/*\n" + resource("kubectl_manifest", "yaml_body = "+heredoc(karpenterPool)) + "*/\n",
		"g.tf": "a = " + strings.Repeat("[", 10_000),

		"plan.json": savedPlan, "logo.png": "\x89PNG\x00\xff",
	}.load(t, manifest.Options{Workloads: true})
	assert.Empty(t, problems(files))
	assert.Len(t, files.Pools, 1)
	assert.Len(t, files.Workloads, 1)
	assert.Equal(t, "skipped 8 unrelated: 7 Terraform, 1 Terraform plan or state", files.SkippedSummary())
}

func TestWhatTerraformComputesIsNeverGuessed(t *testing.T) {
	body := func(pairs ...string) string {
		return resource("kubectl_manifest", "yaml_body = "+heredoc(replace(karpenterPool, pairs...)))
	}
	for name, tc := range map[string]struct{ text, want string }{
		"a variable with a default": {body("10", "${var.weight}") + "variable \"weight\" {\ndefault = 10\n}\n", "main.tf:9: error: NodePool/web: Terraform computes ${var.weight}"},
		"a function":                {body("10", "${try(timestamp(), 1)}"), "main.tf:9: error: NodePool/web: Terraform computes this value"},
		"a directive":               {body("  weight: 10", "%{ if var.a }\n  weight: 10\n%{ endif }"), "main.tf:9: error: kubectl_manifest.web: Terraform computes what this %{ }"},
		"lines of YAML":             {body("  weight: 10", "  ${var.more}"), "main.tf:9: error: kubectl_manifest.web: Terraform computes this part of its YAML"},
		"an instance's name":        {replace(body("name: web", "name: ${each.key}"), "yaml_body", "for_each = var.pools\nyaml_body"), "main.tf:8: error: NodePool/${expression}"},
		"a merge":                   {resource("kubernetes_manifest", "manifest = merge(var.a, "+poolInHCL+")"), "main.tf:3: error: kubernetes_manifest.web: Terraform computes what it holds"},
		"a module's input":          {"module \"nodes\" {\npools = {web = {consolidation_policy = \"WhenEmpty\"}}\n}\n", "main.tf:2: warning: this holds settings of a pool"},
	} {
		t.Run(name, func(t *testing.T) {
			files := folder{"main.tf": tc.text}.load(t, manifest.Options{Templates: true})
			assert.Contains(t, problems(files), tc.want)
			assert.Contains(t, problems(files), "run `terraform show -json` and pipe it")
		})
	}
}

func TestAPoolInAProvisionerIsInNoState(t *testing.T) {
	got := problems(folder{"main.tf": resource("null_resource", "provisioner \"local-exec\" {\ncommand = "+heredoc(karpenterPool)+"\n}")}.load(t, manifest.Options{}))
	assert.Contains(t, got, "main.tf:6: error: this holds a NodePool that cannot be read")
	assert.Contains(t, got, "--from-cluster")
	assert.NotContains(t, got, "terraform show")
}

func TestReferencesStayReferencesInHCL(t *testing.T) {
	const class = `apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: ${role}
  tags: ${tags}
  amiSelectorTerms: [{alias: al2023@${version}}]
  subnetSelectorTerms: [{tags: {kubernetes.io/cluster/${cluster}: owned}}]
  securityGroupSelectorTerms: [{id: ${group}}]
  userData: |
    #!/bin/bash
    echo $${HOME} ${cluster}
`
	files := folder{
		"class.yaml": class,
		"main.tf": "locals {\nname = basename(path.cwd)\nversion = \"latest\"\n}\n" + resource("kubectl_manifest", `yaml_body = templatefile("class.yaml", {`,
			`role = "${module.eks.role}-nodes", tags = var.tags, cluster = local.name, version = local.version, group = aws_security_group.all["nodes"].id`, "})"),
		"helm.tf": resource("helm_release", `chart = "karpenter"`, "set {\nname = \"settings.interruptionQueue\"\nvalue = module.karpenter.queue_name\n}"),
	}.load(t, manifest.Options{Templates: true, References: true})
	require.NoError(t, files.Findings.Err())
	written, _, err := render.HCL(files.Declarations, nil)
	require.NoError(t, err)
	got := strings.Join(strings.Fields(string(written)), " ")
	for _, want := range []string{
		`role = "${module.eks.role}-nodes"`, "tags = var.tags", `alias = "al2023@latest"`, `"kubernetes.io/cluster/${local.name}" = "owned"`,
		`id = aws_security_group.all["nodes"].id`, "echo $${HOME} ${local.name} EOT", "queue = module.karpenter.queue_name",
	} {
		assert.Contains(t, got, want)
	}
}

func TestPoolsInAState(t *testing.T) {
	want := load(t, karpenterPool, manifest.Options{}).Pools
	for kind, values := range map[string]string{
		"kubectl_manifest":    `{"yaml_body": ` + quote(t, karpenterPool) + `}`,
		"kubernetes_manifest": `{"manifest": ` + poolInHCL + `}`,
		"helm_release":        `{"chart": "raw", "set": [], "values": [` + quote(t, `{"password": "hunter2", "resources": [`+poolInHCL+`]}`) + `]}`,
	} {
		state := `{"format_version":"1.0","terraform_version":"1.14.0","values":{"root_module":{"child_modules":[{"resources":[` +
			`{"address":"kubectl_manifest.secret","mode":"managed","type":"kubectl_manifest","values":{"yaml_body":"a: *hunter2"}},` +
			`{"address":"module.a.` + kind + `.web","mode":"managed","type":"` + kind + `","values":` + values + `}]}]}}}`
		files := load(t, state, manifest.Options{})
		require.NoError(t, files.Findings.Err(), kind)
		assert.Equal(t, want, files.Pools, kind)
		assert.NotContains(t, problems(files), "hunter2")
		assert.ErrorContains(t, load(t, replace(state, "weight", "wieght"), manifest.Options{}).Findings.Err(), "<stdin> (module.a."+kind+".web)")
	}
}

func TestAClassInAStateHasTheProvidersDefaultTags(t *testing.T) {
	files := load(t, `{"format_version":"1.0","values":{"root_module":{"resources":[{"address":"a","mode":"managed","type":"tenon_ec2_node_class","values":{
"name":"a","role":"node","revision":"1","kubelet":null,"tags":{"a":"1"},"default_tags":{"team":"web"},"ami_selector_terms":[{"alias":"al2023@latest"}],
"subnet_selector_terms":[{"id":"subnet-1"}],"security_group_selector_terms":[{"id":"sg-1"}]}}]}}}`, manifest.Options{})
	require.Empty(t, files.Findings)
	assert.Equal(t, map[string]string{"a": "1", "team": "web"}, files.Classes[0].Spec.Tags)
}

func TestTenonsOwnResourcesReadBackTheSame(t *testing.T) {
	want := load(t, clean(t), manifest.Options{})
	written, _, err := render.HCL(want.Declarations, want.Declarations)
	require.NoError(t, err)
	got := load(t, string(written), manifest.Options{})
	require.Empty(t, got.Findings)
	assert.Equal(t, want.Pools, got.Pools)
	assert.Equal(t, want.Classes, got.Classes)

	assert.ErrorContains(t, load(t, replace(string(written), "node_class_ref ", "nodeClassRef "), manifest.Options{}).Findings.Err(), "did you mean node_class_ref?")
	assert.ErrorContains(t, load(t, string(written), manifest.Options{TerraformPlans: true}).Findings.Err(), "terraform show -json tfplan | tenon plan -f -")

	beside := folder{"nodes.yaml": clean(t), "nodes.tf": string(written)}.load(t, manifest.Options{})
	require.NoError(t, beside.Findings.Err())
	assert.Contains(t, problems(beside), "warning: tenon_node_pool.default: it is not read")
}

func FuzzTerraform(f *testing.F) {
	f.Add(resource("kubectl_manifest", "yaml_body = "+heredoc(replace(karpenterPool, "10", "%{ for a in [1] }${a}%{ endfor }"))))
	f.Add("locals {\na = " + poolInHCL + "\n}\n" + resource("kubernetes_manifest", `for_each = toset(["a"])`, "manifest = merge(local.a, {b = each.key})"))
	f.Add(resource("helm_release", `chart = "karpenter"`, `values = [yamlencode({settings = {reservedENIs = 1}})]`, `set = [{name = "a", value = var.b}]`))
	f.Add(resource("tenon_node_pool", `name = "a"`, "count = 2", "template = {spec = {taints = [null]}}"))
	f.Fuzz(func(t *testing.T, text string) {
		_, findings := source.Parse("fuzz.tf", []byte(replace(text, "file", "")))
		for _, finding := range findings {
			assert.NotEmpty(t, finding.Message)
		}
	})
}
