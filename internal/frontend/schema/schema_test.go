package schema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

func load(t *testing.T, kind string) *schema.Kind {
	t.Helper()
	k, err := schema.Load(kind)
	require.NoError(t, err)
	return k
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	object := map[string]any{}
	require.NoError(t, yaml.Unmarshal([]byte("---\n"+text), &object))
	return object
}

// pool returns a pool's spec with more fields in its nodes' spec and in its own.
func pool(node, spec string) string {
	return "{template: {spec: {nodeClassRef: {name: a}, " + node + "}}, " + spec + "}"
}

func TestValidateNamesTheFieldAndTheWayOut(t *testing.T) {
	k := load(t, v1.KindNodePool)
	for name, tc := range map[string]struct {
		spec string
		want []string
	}{
		"a minimal pool":   {pool("", ""), nil},
		"a fixed size":     {pool("", `minNodes: 3, limits: {nodes: "3"}`), nil},
		"a bad duration":   {pool("", "disruption: {consolidateAfter: 1hr}"), []string{`spec.disruption.consolidateAfter: "1hr" is not a duration`}},
		"a bad quantity":   {pool("", "limits: {nvidia.com/gpu: lots}"), []string{`spec.limits[nvidia.com/gpu]: "lots" is not a quantity`}},
		"a wrong type":     {pool("", "weight: heavy"), []string{"spec.weight: must be a whole number"}},
		"out of range":     {pool("", "weight: 101"), []string{"spec.weight: must be less than or equal to 100"}},
		"a misspelt field": {pool("", "minNode: 1"), []string{"spec.minNode: unknown field; did you mean minNodes?"}},
		"no template":      {"{}", []string{"spec.template: this field is required"}},
		"over its limit":   {pool("", "minNodes: 3, limits: {nodes: 2}"), []string{"spec.minNodes: minNodes is above limits.nodes"}},
		"a bad operator": {pool("requirements: [{key: a, operator: in}]", ""),
			[]string{`spec.template.spec.requirements[0].operator: "in" is not one of In, NotIn`}},
		"a repeated taint": {pool("taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoSchedule}]", ""),
			[]string{"spec.template.spec.taints[1]: this repeats"}},
		"a bad label": {"{template: {metadata: {labels: {example.com/team: a b}}, spec: {nodeClassRef: {name: a}}}}",
			[]string{`spec.template.metadata.labels[example.com/team]: "a b" is not a label value`}},
		"a rule beside a malformed value": {pool("expireAfter: 30d, requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [ondemand]}]", ""),
			[]string{`spec.template.spec.expireAfter: "30d" is not a duration`, "spec.template.spec.requirements[0].values: capacity types are"}},
	} {
		t.Run(name, func(t *testing.T) {
			problems := k.Validate(t.Context(), k.Object("a", parse(t, tc.spec)))
			require.Len(t, problems, len(tc.want))
			for i, want := range tc.want {
				assert.Contains(t, problems[i].Error(), want)
			}
		})
	}
}

func TestValidateChecksTheName(t *testing.T) {
	k := load(t, v1.KindNodePool)
	for _, name := range []string{"", "Upper", strings.Repeat("a", 64)} {
		problems := k.Validate(t.Context(), k.Object(name, parse(t, pool("", ""))))
		require.Len(t, problems, 1, name)
		assert.Equal(t, "metadata.name", problems[0].Path.String())
	}
}

func TestValidateKeepsQuietAboutUnknownValues(t *testing.T) {
	k := load(t, v1.KindNodePool)
	object := k.Object("a", parse(t, "{weight: 0, template: {spec: {nodeClassRef: {}, requirements: [{key: a, operator: In}]}}}"))
	node := schema.Path{}.Field("spec").Field("template").Field("spec")
	require.Len(t, k.Validate(t.Context(), object), 3)

	problems := k.Validate(t.Context(), object, node.Field("nodeClassRef").Field("name"), node.Field("requirements").Index(0).Field("values"))
	require.Len(t, problems, 1)
	assert.Equal(t, "spec.weight", problems[0].Path.String())
}

func TestValidateNeverRepeatsUserData(t *testing.T) {
	k := load(t, v1.KindEC2NodeClass)
	problems := k.Validate(t.Context(), k.Object("a", map[string]any{"userData": strings.Repeat("hunter2", 1<<15)}))
	require.NotEmpty(t, problems)
	for _, problem := range problems {
		assert.NotContains(t, problem.Error(), "hunter2")
	}
}

func TestDecodeAppliesDefaults(t *testing.T) {
	k := load(t, v1.KindNodePool)
	var decoded v1.NodePool
	require.NoError(t, k.Decode(k.Object("a", parse(t, pool("expireAfter: null", ""))), &decoded))
	assert.EqualValues(t, "720h", decoded.Spec.Template.Spec.ExpireAfter)
}

func TestEquivalentComparesMeaningAndNotSpelling(t *testing.T) {
	pools, classes := load(t, v1.KindNodePool), load(t, v1.KindEC2NodeClass)
	for name, tc := range map[string]struct {
		kind *schema.Kind
		a, b string
		want bool
	}{
		"durations":                  {pools, pool("expireAfter: 1h", ""), pool("expireAfter: 60m0s", ""), true},
		"other durations":            {pools, pool("expireAfter: 1h", ""), pool("expireAfter: Never", ""), false},
		"a default":                  {pools, pool("expireAfter: 720h0m0s", ""), pool("", "disruption: {}"), true},
		"quantities":                 {pools, "{limits: {cpu: 1000, memory: 1Ti}}", "{limits: {cpu: 1k, memory: 1024Gi}}", true},
		"binary and decimal":         {pools, `{limits: {memory: "1024000"}}`, "{limits: {memory: 1000Ki}}", true},
		"other quantities":           {pools, "{limits: {memory: 1G}}", "{limits: {memory: 1Gi}}", false},
		"a limit of zero":            {pools, "{limits: {cpu: 0}}", "{}", false},
		"empty and unset":            {pools, pool("taints: []", "limits: {}, minNodes: 0"), pool("", ""), true},
		"empty and a default":        {pools, "{disruption: {budgets: []}}", "{}", false},
		"zero where it is a setting": {classes, "{associatePublicIPAddress: false}", "{}", false},
		"an empty tag":               {classes, `{tags: {a: ""}}`, "{}", false},
		"order in a list":            {classes, "{kubelet: {clusterDNS: [a, b]}}", "{kubelet: {clusterDNS: [b, a]}}", false},
		"order in sets": {pools, pool("requirements: [{key: a, operator: In, values: [p, q]}, {key: b, operator: Exists}]", ""),
			pool("requirements: [{key: b, operator: Exists, values: []}, {key: a, operator: In, values: [q, p]}]", ""), true},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.want, tc.kind.Spec.Equivalent(parse(t, tc.a), parse(t, tc.b)))
		})
	}
}

func TestSnakeCaseKeepsAcronymsWhole(t *testing.T) {
	for name, want := range map[string]string{
		"minNodes": "min_nodes", "kmsKeyID": "kms_key_id", "httpProtocolIPv6": "http_protocol_ipv6", "cpuCFSQuota": "cpu_cfs_quota",
		"associatePublicIPAddress": "associate_public_ip_address", "securityGroupIDs": "security_group_ids", "ec2NodeClass": "ec2_node_class",
	} {
		assert.Equal(t, want, schema.SnakeCase(name))
	}
	assert.Equal(t, `min_nodes is not "minNodes"`, load(t, v1.KindNodePool).SnakeNames()(`minNodes is not "minNodes"`))
}

func TestEveryKindLoads(t *testing.T) {
	for _, kind := range v1.Kinds() {
		assert.NotEmpty(t, load(t, kind).Spec.Fields, kind)
	}
}
