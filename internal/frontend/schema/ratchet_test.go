package schema_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

func messages(problems []schema.Problem) []string {
	var texts []string
	for _, problem := range problems {
		texts = append(texts, problem.Error())
	}
	return texts
}

func TestAResourceThatNoNodeHasIsRefusedWithTheLikelyName(t *testing.T) {
	pools, settings := load(t, v1.KindNodePool), load(t, v1.KindClusterSettings)
	const general = "a name with its domain"
	for name, likely := range map[string]string{
		"cpus": "cpu?", "CPU": "cpu?", "vcpu": "cpu?", "cores": "cpu?", "requests.cpu": "cpu?",
		"mem": "memory?", "Memory": "memory?", "ram": "memory?", "limits.memory": "memory?",
		"node": "nodes?", "maxNodes": "nodes?", "instances": "nodes?", "count/nodes": "nodes?",
		"gpu": "nvidia.com/gpu?", "GPUs": "nvidia.com/gpu?", "nvidia/gpu": "nvidia.com/gpu?", "nvidia.com/gpus": "nvidia.com/gpu?",
		"nvidia.com/GPU": "nvidia.com/gpu?", "requests.nvidia.com/gpu": "nvidia.com/gpu?",
		"pod": "pods", "storage": "ephemeral-storage", "hugepages": "hugepages-2Mi", "neuron": "aws.amazon.com/neuron", "/": general,

		"cpu": "", "memory": "", "nodes": "", "pods": "", "ephemeral-storage": "", "hugepages-2Mi": "", "hugepages-1Gi": "",
		"nvidia.com/gpu": "", "nvidia.com/gpu.shared": "", "nvidia.com/mig-1g.5gb": "", "amd.com/gpu": "", "gpu.intel.com/i915": "",
		"aws.amazon.com/neuroncore": "", "vpc.amazonaws.com/PrivateIPv4Address": "", "kubernetes.io/batch-cpu": "", "smarter-devices/fuse": "",
	} {
		limits := fmt.Sprintf("limits: {%q: 1}", name)
		for kind, spec := range map[*schema.Kind]string{pools: pool("", limits), settings: "{" + limits + "}"} {
			problems := kind.Validate(t.Context(), kind.Object("default", parse(t, spec)))
			if likely == "" {
				assert.Empty(t, problems, name)
				continue
			}
			require.Len(t, problems, 1, name)
			assert.Contains(t, problems[0].Error(), "spec.limits: no node has a resource named "+name+"; ")
			assert.Contains(t, problems[0].Message, likely)
			assert.True(t, problems[0].Ratcheted)
		}
	}
}

func TestRulesThatAStoredObjectMayBreak(t *testing.T) {
	pools, settings := load(t, v1.KindNodePool), load(t, v1.KindClusterSettings)
	for name, tc := range map[string]struct {
		kind *schema.Kind
		spec string
		want []string
	}{
		"two limits":         {pools, pool("", "limits: {cpus: 10, node: 1}"), []string{"cpus; did you mean cpu?", "node; did you mean nodes?"}},
		"headroom":           {pools, pool("", "headroom: {slots: 1, requests: {cpu: 1, mem: 1Gi}}"), []string{"spec.headroom.requests: no node has a resource named mem; did you mean memory?"}},
		"nodes as a request": {pools, pool("", "headroom: {slots: 1, requests: {nodes: 1}}"), []string{"named nodes; use cpu"}},
		"an overlay":         {settings, "{overlays: [{name: a, capacity: {gpu: 4}}]}", []string{"spec.overlays[0].capacity: no node has a resource named gpu; did you mean nvidia.com/gpu?"}},
		"no lifetime":        {pools, pool("expireAfter: 0s", ""), []string{"spec.template.spec.expireAfter: under a minute"}},
		"just under a minute": {pools, pool("expireAfter: 59s, maxLifetime: 0h0m59s, startupTimeout: 59s", ""),
			[]string{"expireAfter: under a minute", "maxLifetime: under a minute", "startupTimeout: under a minute"}},
		"a minute": {pools, pool("expireAfter: 60s, maxLifetime: 30s30s, startupTimeout: 1m", ""), nil},
		"never":    {pools, pool("expireAfter: Never", ""), nil},
	} {
		t.Run(name, func(t *testing.T) {
			object := tc.kind.Object("default", parse(t, tc.spec))
			problems := tc.kind.Validate(t.Context(), object)
			require.Len(t, problems, len(tc.want), messages(problems))
			for i, want := range tc.want {
				assert.Contains(t, problems[i].Error(), want)
				assert.True(t, problems[i].Ratcheted)
			}

			paused := parse(t, tc.spec)
			paused["disruption"] = map[string]any{"paused": true}
			assert.Empty(t, tc.kind.ValidateUpdate(t.Context(), tc.kind.Object("default", paused), object), "an edit elsewhere")
		})
	}
}

func TestAnEditOfTheFieldEndsItsExemption(t *testing.T) {
	k := load(t, v1.KindNodePool)
	stored := k.Object("a", parse(t, pool("expireAfter: 0s", "limits: {cpus: 10}")))
	problems := k.ValidateUpdate(t.Context(), k.Object("a", parse(t, pool("expireAfter: 0s", "limits: {cpus: 20}"))), stored)
	assert.Equal(t, []string{"spec.limits: no node has a resource named cpus; did you mean cpu?"}, messages(problems))
}
