package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func poolWith(group, requirements string) string {
	return "\n{apiVersion: " + group + "/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: " +
		"{nodeClassRef: {name: default}, requirements: [" + requirements + "]}}}}\n---"
}

func tenon(t *testing.T, manifests string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code := Run(t.Context(), append(append([]string{"tenon"}, args...), "-f", "-"), Streams{strings.NewReader(manifests), &out, &errs})
	require.Zero(t, code, errs.String())
	return out.String(), errs.String()
}

// bought returns the capacity type and instance type of each node that simulate plans.
func bought(t *testing.T, manifests string) []string {
	t.Helper()
	stdout, _ := tenon(t, manifests, "simulate", "-o", "json")
	var s simulation
	require.NoError(t, json.Unmarshal([]byte(stdout), &s))
	var nodes []string
	for _, n := range s.Nodes {
		nodes = append(nodes, n.CapacityType+" "+n.InstanceType)
	}
	return nodes
}

func TestAKarpenterPoolBuysWhatItDidAfterConversion(t *testing.T) {
	const (
		onDemand = "{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]},"
		amd64    = "{key: kubernetes.io/arch, operator: In, values: [amd64]},"
		general  = "{key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ['2']},"
		small    = "requests: {cpu: 100m, memory: 8Mi}"
		oneGPU   = "limits: {cpu: 1, nvidia.com/gpu: 1}"
	)
	class := strings.Replace(simulatedClass, "tenon.sh/v1", "karpenter.k8s.aws/v1", 1)
	for name, tc := range map[string]struct {
		requirements, resources, want string
		listsFamilies                 bool
	}{
		"a silent pool":                {"", small, "spot t4g.nano", true},
		"general families":             {general, small, "spot c6g.medium", false},
		"nothing is left to write out": {general + onDemand + amd64, small, "on-demand c7a.medium", false},
		"anything but on-demand":       {general + amd64 + "{key: karpenter.sh/capacity-type, operator: NotIn, values: [on-demand]}", small, "spot c7a.medium", false},
		"anything but amd64":           {general + onDemand + "{key: kubernetes.io/arch, operator: NotIn, values: [amd64]}", small, "on-demand c6g.medium", false},
		"the burstable category":       {onDemand + amd64 + "{key: karpenter.k8s.aws/instance-category, operator: In, values: [t]}", small, "on-demand t3a.nano", true},
		"a giant":                      {onDemand, "requests: {cpu: 500}", "on-demand u7i-12tb.224xlarge", true},
		"a GPU by name is whole":       {onDemand + "{key: karpenter.k8s.aws/instance-gpu-name, operator: In, values: [l4]}", oneGPU, "on-demand g6.xlarge", false},
		"any GPU is whole":             {onDemand + amd64, oneGPU, "on-demand g4dn.xlarge", true},
		"a slice by name":              {onDemand + "{key: karpenter.k8s.aws/instance-family, operator: In, values: [g6f]}", oneGPU, "on-demand g6f.large", true},
	} {
		t.Run(name, func(t *testing.T) {
			theirs, web := poolWith("karpenter.sh", tc.requirements)+class, workloadOf("Deployment", "", tc.resources)
			assert.Equal(t, []string{tc.want}, bought(t, theirs+web))
			converted, _ := tenon(t, theirs, "convert", "--to", "yaml")
			assert.Equal(t, []string{tc.want}, bought(t, converted+"\n---"+web))
			assert.Equal(t, tc.listsFamilies, strings.Contains(converted, "instance-family"))
		})
	}
}

func TestAKarpenterPoolKeepsTheTypesOfAnotherCatalogue(t *testing.T) {
	catalog := simulatedCatalog + "t3.micro,amd64,2,1024,0,,2,2,0,nitro,false,0.0104\n"
	code, stdout, stderr := runSimulate(t, catalog, poolWith("karpenter.sh", "")+simulatedClass+workloadOf("Deployment", "", "requests: {cpu: 3}"))
	require.Zero(t, code, stderr)
	assert.Contains(t, stdout, "z9.xlarge")
}

func TestATypoInARequestBuysNoGiant(t *testing.T) {
	stdout, _ := tenon(t, poolWith("tenon.sh", "")+simulatedClass+workloadOf("Deployment", "replicas: 3,", "requests: {cpu: 500}"), "simulate")
	assert.Contains(t, stdout, "$0.0000 an hour")
	assert.Contains(t, stdout, "3 pending")
	assert.Contains(t, stdout, "request less, or name karpenter.k8s.aws/instance-family=u7i-12tb")
}

func TestValidateSaysWhatAPoolMustName(t *testing.T) {
	for requirement, want := range map[string]string{
		"{key: karpenter.k8s.aws/instance-category, operator: In, values: [t]}":           "(burstable); name karpenter.k8s.aws/instance-family=t",
		"{key: karpenter.k8s.aws/instance-cpu-manufacturer, operator: In, values: [aws]}": "name kubernetes.io/arch=arm64",
		"{key: karpenter.sh/capacity-type, operator: NotIn, values: [on-demand]}":         "name karpenter.sh/capacity-type=spot",
		"{key: karpenter.sh/capacity-type, operator: Exists, minValues: 2}":               "name karpenter.sh/capacity-type=spot",
	} {
		stdout, stderr := tenon(t, poolWith("tenon.sh", requirement)+simulatedClass, "validate")
		assert.Contains(t, stdout+stderr, want)
	}
	stdout, stderr := tenon(t, poolWith("tenon.sh", "")+simulatedClass, "validate")
	assert.NotContains(t, stdout+stderr, "opt-in")
}
