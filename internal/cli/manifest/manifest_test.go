package manifest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

func clean(t testing.TB) string {
	text, err := os.ReadFile("testdata/clean.yaml")
	require.NoError(t, err)
	return string(text)
}

func load(t testing.TB, text string, options manifest.Options) *manifest.Files {
	return manifest.Load(t.Context(), []string{"-"}, strings.NewReader(text), options)
}

func asJSON(t *testing.T, text string) []string {
	var objects []string
	for document := range strings.SplitSeq(text, "---\n") {
		encoded, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		objects = append(objects, string(encoded))
	}
	return objects
}

func TestFilesAsPeopleKeepThem(t *testing.T) {
	text := clean(t)
	objects := asJSON(t, text)
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err)
		return encoded
	}
	exported := strings.NewReplacer(`"metadata":{`, `"status":{"novel":1},"metadata":{"uid":"1","generation":3,"creationTimestamp":"2026-01-01T00:00:00Z",`+
		`"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{}"},"managedFields":[{"fieldsV1":{"f:spec":{}}}],`)
	tabbed, err := json.MarshalIndent([]json.RawMessage{[]byte(objects[0]), []byte(objects[1])}, "", "\t")
	require.NoError(t, err)
	indented := func(object string) string {
		encoded, err := json.MarshalIndent(json.RawMessage(object), "", "  ")
		require.NoError(t, err)
		return string(encoded)
	}
	want := load(t, text, manifest.Options{})
	require.Empty(t, want.Findings)
	require.Equal(t, "1.30", string(want.Classes[0].Spec.KubernetesVersion))

	for name, variant := range map[string]string{
		"CRLF":                                strings.ReplaceAll(text, "\n", "\r\n"),
		"byte-order marks":                    "\ufeff" + strings.ReplaceAll(text, "---\n", "---\n\ufeff"),
		"UTF-16":                              utf16(unicode.LittleEndian, unicode.UseBOM),
		"big-endian UTF-16":                   utf16(unicode.BigEndian, unicode.UseBOM),
		"Helm's output":                       "---\n# Source: a.yaml\n---\n{}\n---\n" + text + "---\napiVersion: v1\nkind: Service\n---\n",
		"JSON documents with escaped slashes": strings.ReplaceAll(strings.Join(objects, "\n---\n"), "/", `\/`),
		"JSON objects, one a line":            strings.Join(objects, "\r\n"),
		"JSON objects as jq prints them":      indented(objects[0]) + "\n\n" + indented(objects[1]) + "\n",
		"a JSON array":                        string(tabbed),
		"kubectl's list":                      `{"apiVersion":"v1","kind":"List","items":[` + exported.Replace(strings.Join(objects, ",")) + `]}`,
		"unquoted numbers":                    strings.NewReplacer(`"1.30"`, "1.30", `"2"`, "2", `"4"`, "4").Replace(text),
		"YAML 1.1 booleans":                   strings.Replace(text, "true", "yes", 1),
		"anchors and merges": strings.Replace(strings.Replace(text, "- tags: {cluster: prod}", "- &term {tags: {cluster: prod}}", 1),
			"- tags: {cluster: prod}", "- <<: *term", 1),
	} {
		t.Run(name, func(t *testing.T) {
			got := load(t, variant, manifest.Options{})
			require.NoError(t, got.Findings.Err())
			assert.Equal(t, want.Pools, got.Pools)
			assert.Equal(t, want.Classes, got.Classes)
		})
	}
}

func TestErrorsNameTheLineTheFieldAndTheWayOut(t *testing.T) {
	for name, tc := range map[string]struct{ old, new, want string }{
		"a misspelt field":     {"limits:", "limts:", "24: error: NodePool/default: spec.limts: unknown field; did you mean limits?"},
		"Terraform's spelling": {"detailedMonitoring", "detailed_monitoring", "8: error: EC2NodeClass/default: spec.detailed_monitoring: unknown field; did you mean detailedMonitoring?"},
		"a misplaced field":    {"  limits:", "  taints: []\n  limits:", "24: error: NodePool/default: spec.taints: this field does not belong here; did you mean spec.template.spec.taints?"},
		"a repeated field":     {"  role: node", "  role: node\n  role: other", "7: error: EC2NodeClass/default: spec.role: it is given twice, first on line 6"},
		"a missing separator":  {"---\n", "", "18: error: apiVersion is given twice; put a line of --- between objects"},
		"a bad duration":       {"    budgets:", "    consolidateAfter: 1hr\n    budgets:", "27: error: NodePool/default: spec.disruption.consolidateAfter: "},
		"a bad quantity":       {"cpu: 1000", "cpu: 1,000", `25: error: NodePool/default: spec.limits[cpu]: "1,000" is not a quantity`},
		"a huge quantity":      {"cpu: 1000", "cpu: 1e999999999", `is not a quantity`},
		"a broken rule":        {`["4"]`, `["4", "5"]`, "36: error: NodePool/default: spec.template.spec.requirements[0].values: operators Gt"},
		"a bad time zone": {
			`- nodes: "2"`, `- {schedule: "@daily", duration: 1h, timeZone: Europe/Berlim}`, "28: error: NodePool/default: spec.disruption.budgets[0].timeZone: ",
		},
		"a value for a list":        {`["4"]`, `"4"`, "36: error: NodePool/default: spec.template.spec.requirements[0].values: a list belongs here"},
		"a misspelt group":          {"tenon.sh/v1\nkind: NodePool", "tenon.io/v1\nkind: NodePool", "19: error: NodePool/default: apiVersion: unknown; did you mean tenon.sh/v1?"},
		"a misspelt kind":           {"kind: NodePool", "kind: Nodepool", "20: error: Nodepool/default: kind: unknown; use one of NodePool"},
		"no kind":                   {"kind: NodePool", "Kind: NodePool", "19: error: this is not a Kubernetes object"},
		"tabs":                      {"    cpu", "\tcpu", "25: error: not valid YAML or JSON: found character that cannot start any token; indent with spaces"},
		"a Markdown fence":          {"apiVersion", "```yaml\napiVersion", "remove the Markdown fence"},
		"a no-break space":          {"apiVersion: ", "apiVersion:\u00a0", "replace the no-break space"},
		"Latin-1":                   {"é", "\xe9", "17: error: this line is not UTF-8 text"},
		"a Helm template":           {"role: node", "role: {{ .Values.role }}", "6: error: EC2NodeClass/default: spec.role: this looks like a Helm template"},
		"a placeholder":             {"role: node", "role: node-${CLUSTER}", "6: error: EC2NodeClass/default: spec.role: the value of this placeholder is needed"},
		"an example's placeholder":  {"role: node", "role: <<NODE_ROLE>>", "6: error: EC2NodeClass/default: spec.role: the value of this placeholder is needed"},
		"a class's field in a pool": {"      requirements:", "      kubelet: {maxPods: 50}\n      requirements:", "kubelet: this field belongs in the pool's EC2NodeClass"},
		"deep nesting":              {"role: node", "role: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "6: error: values are nested more than 100 deep"},
		"a cycle":                   {"role: node", "role: &a [*a]", "6: error: the alias *a is inside its own anchor"},
	} {
		t.Run(name, func(t *testing.T) {
			findings := load(t, strings.Replace(clean(t), tc.old, tc.new, 1), manifest.Options{}).Findings
			require.Len(t, findings, 1)
			assert.Contains(t, findings[0].String(), tc.want)
		})
	}
}

func TestUnreadableTextIsReportedWithItsLineAndTheWayOut(t *testing.T) {
	const service = `{"kind": "Service", "apiVersion": "v1"}`
	for name, tc := range map[string]struct{ text, line, want string }{
		"JSON objects on one line": {service + "\n" + service + service, "2", "join JSON values into one array with 'jq -s flatten'"},
		"a surrogate pair":         {"{\n" + `"a": "\ud83d\ude00"}`, "2", "write the character itself"},
		"JSON that lacks a comma":  {"{\n\t\"a\": [1],\n\t\"b\": [2]\n\t\"c\": 3}", "4", "did not find expected ',' or '}'"},
		"UTF-16 without a mark":    {"a\x00:\x00 \x001\x00", "1", "save the file as UTF-8"},
		"a control character":      {"a: 1\nb: 2\nc: \x1a\n", "3", "remove any control character"},
		"Latin-1 after a mark":     {"\ufeffa: 1\nb: caf\xe9\n", "2", "this line is not UTF-8 text"},
		"an unknown anchor":        {"a: 1\nb: *c\n", "2", "unknown anchor"},
	} {
		t.Run(name, func(t *testing.T) {
			err := load(t, tc.text, manifest.Options{}).Findings.Err()
			assert.ErrorContains(t, err, "<stdin>:"+tc.line+": error: ")
			assert.ErrorContains(t, err, tc.want)
		})
	}
}

func TestAnObjectFromAnAPIKeepsEveryCharacter(t *testing.T) {
	const text = "\ufeffa \u0085 b \u2028 \x00\x7f\u0080\uffff 😀\r\n"
	documents, err := source.FromObject("cluster", map[string]any{
		"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"annotations": map[string]string{"a": text}},
	})
	require.NoError(t, err)
	assert.Equal(t, text, documents[0].Annotation("a"))
}

func TestAnAliasBombIsRefused(t *testing.T) {
	text := "a0: &a0 [x, x]\n"
	for i := range 60 {
		text += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	assert.ErrorContains(t, load(t, text, manifest.Options{}).Findings.Err(), "aliases add more than")
}

func TestPlaceholdersStayText(t *testing.T) {
	text := strings.NewReplacer("role: node", "role: node-${CLUSTER}", "cpu: 1000", "cpu: ${CPUS:=10}").Replace(clean(t))
	files := load(t, text, manifest.Options{Templates: true})
	require.NoError(t, files.Findings.Err())
	assert.Equal(t, "node-${CLUSTER}", files.Declarations[0].Spec["role"])
	assert.Equal(t, map[string]any{"cpu": "${CPUS:=10}"}, files.Declarations[1].Spec["limits"])
}

func TestAFolderIsReadWithoutItsHiddenOrUnrelatedFiles(t *testing.T) {
	dir := t.TempDir()
	class, pool, _ := strings.Cut(clean(t), "---\n")
	for name, text := range map[string]string{
		"class.yml": class, "pools/default.YAML": pool, "values.yaml": "replicas: 3", "README.md": "# Nodes", ".git/old.yaml": pool,
		"web.json": `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 3}}`,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	files := manifest.Load(t.Context(), []string{dir, filepath.Join(dir, "class.yml")}, nil, manifest.Options{})
	assert.Empty(t, files.Findings)
	assert.Len(t, files.Declarations, 2)
	assert.Equal(t, "skipped 2 unrelated: 1 Deployment.apps, 1 other YAML or JSON", files.SkippedSummary())

	files = manifest.Load(t.Context(), []string{dir, "-", "absent.yaml"}, strings.NewReader(pool), manifest.Options{Workloads: true})
	assert.ErrorContains(t, files.Findings.Err(), "NodePool/default is declared at "+filepath.Join(dir, "pools", "default.YAML")+":1 too")
	assert.ErrorContains(t, files.Findings.Err(), "absent.yaml: error: no such file")
	require.Len(t, files.Workloads, 1)
	assert.Equal(t, "default", files.Workloads[0].(*appsv1.Deployment).Namespace)
}

func TestWorkloadsAreReadStrictly(t *testing.T) {
	for spec, want := range map[string]string{
		"{replicas: 2000000}":    "spec.replicas: give a number from 0 to 1000000",
		`{replicas: "${N}"}`:     "spec.replicas: the value of this placeholder is needed",
		"{replicas: 1e12}":       "spec.replicas: the number is too large",
		"{replica: 2}":           "did you mean replicas?",
		"{nodeSelector: {a: b}}": "or spec.template.spec.nodeSelector?",
	} {
		files := load(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: "+spec+"}", manifest.Options{Workloads: true})
		assert.ErrorContains(t, files.Findings.Err(), want)
	}
}

func TestValidDeclarationsThatAreProbablyMistakesGetAWarning(t *testing.T) {
	for want, edits := range map[string][]string{
		"spec.template.spec.requirements: by the built-in catalogue": {`["4"]`, `["40"]`},
		"spec.disruption.budgets":                                    {`- nodes: "2"`, `- {nodes: 35%, schedule: "0 1 * * mon", duration: 4h}`},
		"has no waves":                                               {"v20261101", "latest", "  limits:", "  rollout: {strategy: Immediate}\n  limits:"},
		`EC2NodeClass "other" is not in these files`:                 {"        name: default", "        name: other"},
	} {
		files := load(t, strings.NewReplacer(edits...).Replace(clean(t)), manifest.Options{})
		require.Empty(t, files.Findings)
		warnings := files.Warnings()
		require.Len(t, warnings, 1, want)
		assert.Contains(t, warnings[0].String(), want)
	}
	elsewhere := clean(t) + "        - {key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1a]}\n"
	assert.Empty(t, load(t, elsewhere, manifest.Options{}).Warnings())
}

func FuzzRead(f *testing.F) {
	f.Add(clean(f))
	f.Add(`{"kind": "List", "apiVersion": "v1", "items": [{"kind": "Pod", "metadata": {"name": "a"}}]}`)
	f.Add("apiVersion: v1\nkind: Pod\nmetadata: &m {name: a, <<: [{labels: {a: 1}}]}\nspec: {containers: [*m]}")
	f.Fuzz(func(t *testing.T, text string) {
		documents, findings := source.Parse("fuzz.yaml", []byte(text))
		for _, d := range documents {
			findings = append(findings, d.Decode(&appsv1.Deployment{})...)
		}
		for _, finding := range findings {
			assert.Equal(t, "fuzz.yaml", finding.File)
			assert.NotEmpty(t, finding.Message)
		}
	})
}

func TestManagedResourcesFindTheirClass(t *testing.T) {
	const text = `
apiVersion: compute.m.tenon.sh/v1
kind: EC2NodeClass
metadata: {name: shared, labels: {tier: a}, annotations: {crossplane.io/external-name: real}}
spec: {managementPolicies: [Observe]}
---
apiVersion: compute.m.tenon.sh/v1
kind: NodePool
metadata: {name: web}
spec: {providerConfigRef: {name: prod}, forProvider: {%s}}
`
	for _, link := range []string{"nodeClassRef: {name: shared}", "nodeClassSelector: {matchLabels: {tier: a}}", "template: {spec: {nodeClassRef: {name: real}}}"} {
		files := load(t, fmt.Sprintf(text, link), manifest.Options{})
		require.Empty(t, files.Findings)
		assert.Empty(t, files.Classes, "an observed class is not declared")
		assert.Equal(t, "real", files.Pools[0].Spec.Template.Spec.NodeClassRef.Name)
	}
	assert.ErrorContains(t, load(t, fmt.Sprintf(text, "nodeClassSelector: {matchLabels: {tier: b}}"), manifest.Options{}).Findings.Err(),
		"10: error: NodePool/web: spec.forProvider.nodeClassSelector: it matches no EC2NodeClass")
}

func TestTooMuchInputIsRefused(t *testing.T) {
	assert.ErrorContains(t, load(t, strings.Repeat("#", 64<<20+1), manifest.Options{}).Findings.Err(), "larger than 64 MiB")

	dir := t.TempDir()
	for i := range 20_001 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), nil, 0o600))
	}
	assert.ErrorContains(t, manifest.Load(t.Context(), []string{dir}, nil, manifest.Options{}).Findings.Err(), "more than 20000 manifests")
}
