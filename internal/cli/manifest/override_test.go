package manifest_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
)

func TestAPoolThatItsReleaseMayChangeIsNotRead(t *testing.T) {
	list := "resources:\n-\n" + indent(2, karpenterPool)
	byName := "objects:\n  a.b:\n" + indent(4, karpenterPool)
	release := func(arguments ...string) string {
		return resource("helm_release", append(arguments, "values = ["+heredoc(list)+"\n]")...)
	}
	layers := func(lower, upper string) string {
		return resource("helm_release", "values = ["+quote(t, lower)+", "+quote(t, upper)+"]")
	}
	argo := func(values, more string) string {
		return object("argoproj.io/v1alpha1", "Application", "source:\n  helm:\n    "+more+"\n    valuesObject:\n"+indent(6, values))
	}
	crossplane := func(more string) string {
		return object("helm.crossplane.io/v1beta1", "Release", "forProvider:\n  "+more+"\n  values:\n"+indent(4, list))
	}
	state := func(more string) string {
		return `{"format_version":"1.0","values":{"root_module":{"resources":[{"address":"a","mode":"managed","type":"helm_release","values":{` +
			more + `, "values": [` + quote(t, list) + `]}}]}}}`
	}
	const weight = `"resources[0].spec.weight"`
	for name, text := range map[string]string{
		"a set block":          release("set {\nname = " + weight + "\nvalue = 1\n}"),
		"a set list":           release("set = [{name = " + weight + ", value = 1}]"),
		"set_sensitive":        release("set_sensitive {\nname = " + weight + "\nvalue = \"hunter2\"\n}"),
		"set_list":             release(`set_list = [{name = "resources", value = []}]`),
		"a computed name":      release(`set = [{name = var.name, value = 1}]`),
		"a dynamic block":      release("dynamic \"set_sensitive\" {\nfor_each = var.a\n}"),
		"postrender":           release("postrender {\nbinary_path = \"a\"\n}"),
		"a list replaced":      layers(list, "resources: []"),
		"a map removed":        layers(byName, "objects: null"),
		"a map merged over":    layers(byName, "objects: {a.b: {spec: {weight: 1}}}"),
		"a map merged under":   layers("objects: {a.b: {spec: {limits: {cpu: 1}}}}", byName),
		"a state":              state(`"set_sensitive": [{"name": ` + weight + `, "value": "hunter2"}]`),
		"parameters":           argo(list, "parameters: [{name: "+weight+", value: '1'}]"),
		"an escaped dot":       argo(byName, `fileParameters: [{name: 'objects.a\.b.spec.weight', path: a}]`),
		"valueFiles of a map":  argo(byName, "valueFiles: [a.yaml]"),
		"postRenderers":        helmRelease("raw", list) + "  postRenderers: [{kustomize: {patches: [{target: {kind: NodePool}, patch: '[]'}]}}]",
		"a label of the chart": helmRelease("raw", list) + "  postRenderers: [{kustomize: {patches: [{target: {labelSelector: a=b}, patch: '[]'}]}}]",
		"a targetPath":         helmRelease("raw", list) + "  valuesFrom: [{name: a, targetPath: " + weight + "}]",
		"a Release's set":      crossplane("set: [{name: " + weight + ", valueFrom: {}}]"),
		"a Release's patches":  crossplane("patchesFrom: [{configMapKeyRef: {name: a}}]"),
	} {
		files := load(t, text, manifest.Options{})
		assert.Empty(t, files.Declarations, name)
		assert.Regexp(t, "error: this holds a NodePool .* the release may change it at .*helm template", problems(files), name)
		assert.NotContains(t, problems(files), "hunter2", name)
	}
	for name, text := range map[string]string{
		"another value":        release(`set = [{name = "image.tag", value = var.tag}]`, `set_sensitive = [{name = "resourcesToo", value = 1}]`),
		"another key":          layers(byName, "objects: {c: null}"),
		"an empty layer":       layers(list, "# Nothing yet."),
		"a list that wins":     layers("resources: []", list),
		"a state":              state(`"set": null, "set_list": [], "postrender": []`),
		"valueFiles of a list": argo(list, "valueFiles: [a.yaml]"),
		"another kind's patch": helmRelease("raw", list) + "  postRenderers: [{kustomize: {patches: [{target: {kind: Deployment}, patch: '[]'}]}}]",
		"another instance":     resource("helm_release", "count = 2", `values = [yamlencode({resources = [for p in [`+poolInHCL+`] : p if count.index == 0]})]`),
	} {
		files := load(t, text, manifest.Options{})
		assert.Empty(t, problems(files), name)
		assert.Len(t, files.Pools, 1, name)
	}
}

func TestAPoolThatKustomizeChangesIsOnlyValidated(t *testing.T) {
	const merge = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: web}, spec: {weight: 1}}"
	const base = "resources: [../base]\n"
	with := func(files folder) folder {
		all := folder{"base/pool.yaml": karpenterPool, "base/kustomization.yaml": "resources: [pool.yaml]"}
		for name, text := range files {
			all["prod/"+name] = text
		}
		return all
	}
	for name, files := range map[string]folder{
		"a JSON patch":      {"kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n" + base + "patches: [{target: {kind: NodePool, name: w.*}, patch: '[]'}]"},
		"an inline merge":   {"kustomization.yaml": base + "patches: [{patch: '" + merge + "'}]"},
		"a merge's file":    {"kustomization.yml": base + "patchesStrategicMerge: [p.yaml]", "p.yaml": merge},
		"no kind":           {"Kustomization": base + "patchesJson6902: [{target: {name: web}, path: p.json}]"},
		"a replacement":     {"kustomization.yaml": base + "replacements: [{targets: [{select: {kind: NodePool}}]}]"},
		"a prefix":          {"kustomization.yaml": base + "namePrefix: prod-"},
		"a component":       {"kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: p.yaml}]", "p.yaml": merge},
		"Flux":              {"a.yaml": object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "patches: [{target: {group: karpenter.sh}, patch: '[]'}]")},
		"Argo CD":           {"a.yaml": object("argoproj.io/v1alpha1", "Application", "source: {kustomize: {patches: [{patch: '"+merge+"'}]}}")},
		"the pool's holder": {"kustomization.yaml": base + "patches: [{target: {kind: Object}, patch: '[]'}]", "../base/pool.yaml": crossplaneObject(karpenterPool)},
	} {
		all := with(files)
		if holder, ok := all["prod/../base/pool.yaml"]; ok {
			all["base/pool.yaml"] = holder
		}
		const message = `: this Kustomize \w+ changes NodePool/web at base/pool.yaml:\d+, .*kustomize build[^\n]*$`
		assert.Regexp(t, `^prod/\S+ error`+message, problems(all.load(t, manifest.Options{})), name)
		validated := all.load(t, manifest.Options{Unpatched: true})
		assert.Regexp(t, `^prod/\S+ warning`+message, problems(validated), name)
		assert.Len(t, validated.Pools, 1, name)
	}

	overlay := with(folder{"kustomization.yaml": base + "patches: [{path: p.yaml}]", "p.yaml": merge}).load(t, manifest.Options{}, "prod")
	assert.Empty(t, overlay.Declarations, "a patch is no pool")
	assert.Contains(t, problems(overlay), "warning: this Kustomize patch changes a pool or class that is not in these files")

	for _, text := range []string{base + "patches: [{target: {kind: Deployment}, patch: '[]'}]", "resources: [app.yaml]\nnamePrefix: a-\npatches: [{target: {name: web}}]"} {
		assert.Empty(t, problems(with(folder{"kustomization.yaml": text}).load(t, manifest.Options{})), text)
	}
}

func packaged(t *testing.T, name, text string) string {
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(zipped)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
	_, err := archive.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return buffer.String()
}

func TestAFolderWarnsOfPoolsThatItOnlyPointsTo(t *testing.T) {
	documents := func(pattern string) string {
		return "data \"kubectl_path_documents\" \"d\" {\npattern = \"${path.module}/" + pattern + "\"\n}\n" +
			resource("kubectl_manifest", "for_each = toset(data.kubectl_path_documents.d.documents)", "yaml_body = each.value")
	}
	set := func(name, value string) string {
		return resource("helm_release", `set = [{name = "`+name+`", value = "`+value+`"}]`)
	}
	module := func(source, pools string) string {
		return "module \"k\" {\nsource = \"" + source + "\"\nnode_pools = " + pools + "\n}\n"
	}
	for name, tc := range map[string]struct{ file, text, advice string }{
		"a computed path":      {"m.tf", resource("kubectl_manifest", `yaml_body = templatefile("${var.dir}/a.yaml", {})`), "terraform show -json"},
		"a variable":           {"m.tf", resource("kubectl_manifest", `yaml_body = var.node_pool`), "terraform show -json"},
		"files outside":        {"m.tf", documents("../x/*.yaml"), "terraform show -json"},
		"files inside":         {"m.tf", documents("x/*.yaml"), ""},
		"a fileset inside":     {"m.tf", resource("kubectl_manifest", `for_each = fileset(path.module, "x/*.yaml")`, "yaml_body = file(each.value)"), ""},
		"a chart's pools":      {"m.tf", set("nodePools.web.limits.cpu", "10"), "helm template"},
		"a pool that is set":   {"m.tf", set("resources[0].kind", "NodePool"), "helm template"},
		"parameters":           {"a.yaml", object("argoproj.io/v1alpha1", "Application", "source: {helm: {parameters: [{name: 'nodePools[0].weight', value: '1'}]}}"), "helm template"},
		"a database's pools":   {"m.tf", set("nodePools.data.resources.limits.cpu", "10"), ""},
		"a module's pools":     {"m.tf", module("example/karpenter", "local.pools"), "terraform show -json"},
		"none of them":         {"m.tf", module("example/karpenter", "{}"), ""},
		"GKE's pools":          {"m.tf", module("example/gke", `[{name = "a"}]`), ""},
		"variables":            {"a.tfvars", "karpenter_node_pools = {\nweb = {}\n}", "pass the YAML"},
		"a program":            {"p.ts", "add({apiVersion:'karpenter.sh/v1',kind:'NodePool',metadata:{name:'a'}})", "pass the YAML"},
		"a packaged chart":     {"c.tgz", packaged(t, "c/templates/p.yaml", karpenterPool), "helm template"},
		"Karpenter's own CRDs": {"c.tgz", packaged(t, "c/crds/p.yaml", "kind: CustomResourceDefinition\nspec: {group: karpenter.sh, names: {kind: NodePool}}"), ""},
	} {
		files := folder{tc.file: tc.text, "pool.yaml": karpenterPool}.load(t, manifest.Options{})
		assert.Len(t, files.Pools, 1, name)
		if tc.advice == "" {
			assert.Empty(t, problems(files), name)
		} else {
			assert.Regexp(t, "^"+tc.file+`\S* warning: .*`+tc.advice+".*$", problems(files), name)
		}
	}
}

func TestALinkToAFolderOfPoolsIsReported(t *testing.T) {
	folder{"prod/a.yaml": "a: 1", "pools/pool.yaml": karpenterPool, "apps/a.yaml": "a: 1"}.load(t, manifest.Options{})
	for link, target := range map[string]string{"prod/pools": "../pools", "prod/apps": "../apps", "prod/self": "."} {
		require.NoError(t, os.Symlink(target, link))
	}
	read := func(paths ...string) string {
		return problems(manifest.Load(t.Context(), paths, nil, manifest.Options{}))
	}
	assert.Equal(t, "prod/pools/pool.yaml:2: warning: this holds a NodePool, and is not read, because prod/pools is a link to a folder; name that with -f", read("prod"))
	assert.Empty(t, read("prod", "prod/pools"))
	assert.Empty(t, read("."))
}
