package class_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func TestTheAPIServerRefusesBadDeclarations(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	try := func(kind, base, change string) error {
		spec := map[string]any{}
		require.NoError(t, yaml.Unmarshal([]byte(base), &spec))
		require.NoError(t, yaml.Unmarshal([]byte("{"+change+"}"), &spec))
		return h.Client.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "tenon.sh/v1", "kind": kind, "metadata": map[string]any{"name": "default"}, "spec": spec,
		}}, client.DryRunAll)
	}
	check := func(kind, base string, cases map[string]string) {
		for change, want := range cases {
			if err := try(kind, base, change); want == "" {
				assert.NoError(t, err, change)
			} else {
				assert.ErrorContains(t, err, want, change)
			}
		}
	}
	const primary = "{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}"
	check("EC2NodeClass", "{role: r, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{id: subnet-1}], securityGroupSelectorTerms: [{name: g}]}", map[string]string{
		"role: nodes/r, amiFamily: AL2023, kubelet: {kubeReserved: {cpu: .5m, pid: 100}, clusterDNS: ['fd00::a']}":           "",
		"role: null, amiSelectorTerms: null, securityGroupSelectorTerms: null, amiFamily: AL2, launchTemplate: {name: corp}": "",
		"amiFamily: Custom": "",
		"role: null":        "set role",
		"role: 'arn:aws:iam::111122223333:role/r'": "not its ARN",
		"role: my role": "letters, digits and characters of _+=,.@-",
		"role: null, instanceProfile: my profile":                         "letters, digits and characters of _+=,.@-",
		"instanceProfile: p":                                              "not both",
		"amiFamily: AL2":                                                  "disagrees with the alias",
		"amiSelectorTerms: [{id: ami-1}]":                                 "set amiFamily",
		"amiSelectorTerms: [{alias: al2023}]":                             "use al2023@latest",
		"amiSelectorTerms: [{alias: al2@latest}, {name: a}]":              "the only term",
		"amiFamily: AL2, amiSelectorTerms: [{owner: self}]":               "exactly one of alias",
		"subnetSelectorTerms: [{}]":                                       "exactly one of id and tags",
		"subnetSelectorTerms: [{tags: {a: ''}}]":                          "use * for any value",
		"securityGroupSelectorTerms: [{id: sg-1, name: g}]":               "exactly one of id, name and tags",
		"tags: {karpenter.sh/nodepool: a}":                                "reserved",
		"kubelet: {systemReserved: {memory: -1Gi}}":                       "cannot be negative",
		"kubelet: {evictionSoft: {memory.available: 5%}}":                 "a grace period",
		"kubelet: {evictionHard: {memory: 5%}}":                           "the signals are",
		"blockDeviceMappings: [{deviceName: a, ebs: {volumeSize: 20Mi}}]": "volumeSize",
		"blockDeviceMappings: [{deviceName: a, ebs: {volumeSize: 1Ti}}, {deviceName: a, ebs: {snapshotID: snap-1}}]": "same deviceName",
		"networkInterfaces: [" + primary + ", " + primary + "]":                                                      "same networkCardIndex",
	})
	check("ClusterSettings", "{}", map[string]string{
		"overlays: [{name: a, priceAdjustment: -28.5%, capacity: {example.com/a: 2}}]": "",
		"overlays: [{name: a}]":                         "set price, priceAdjustment or capacity",
		"overlays: [{name: a, priceAdjustment: -101%}]": "priceAdjustment",
		"overlays: [{name: a, capacity: {cpu: 2}}]":     "only extended resources",
		"overlays: [{name: a, capacity: {a/b: 2}, requirements: [{key: karpenter.sh/capacity-type, operator: Exists}]}]": "belongs to an instance type",
		"cluster: {endpoint: 'http://a.invalid'}": "https://",
		"cluster: {serviceCIDR: 10.0.0.1}":        "address range",
	})
}
