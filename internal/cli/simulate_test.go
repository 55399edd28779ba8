package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/cli/simulate"
)

const (
	simulatedCatalog = `name,arch,vcpus,memory_mib,gpus,gpu_manufacturer,max_enis,ipv4_per_eni,local_nvme_gb,hypervisor,bare_metal,on_demand_usd_per_hour
m5.large,amd64,2,8192,0,,3,10,0,nitro,false,0.096
z9.xlarge,amd64,4,16384,0,,4,15,0,nitro,false,0.25
`
	simulatedPool = `
apiVersion: tenon.sh/v1
kind: NodePool
metadata: {name: default}
spec: {limits: {nodes: 3}, template: {spec: {nodeClassRef: {name: default}}}}
---`
	simulatedClass = `
apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: node
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {a: b}}]
  securityGroupSelectorTerms: [{tags: {a: b}}]
---`
)

// workloadOf returns a workload named web whose pods have the resources.
func workloadOf(kind, spec, resources string) string {
	version := map[bool]string{true: "batch/v1", false: "apps/v1"}[kind == "Job"]
	return "\n{apiVersion: " + version + ", kind: " + kind + ", metadata: {name: web}, spec: {" + spec +
		" template: {spec: {containers: [{name: a, image: a, resources: {" + resources + "}}]}}}}\n---"
}

func runSimulate(t *testing.T, catalog, manifests string, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "types.csv")
	require.NoError(t, os.WriteFile(path, []byte(catalog), 0o600))
	var out, errs strings.Builder
	code = Run(t.Context(), append([]string{"tenon", "simulate", "-f", "-", "--catalog", path}, args...), Streams{strings.NewReader(manifests), &out, &errs})
	return code, out.String(), errs.String()
}

func TestSimulateExpandsWorkloads(t *testing.T) {
	const (
		oneCPU = "requests: {cpu: 1}"
		node   = "\n{apiVersion: v1, kind: Node, metadata: {name: old, labels: {karpenter.sh/nodepool: default}}, status: {capacity: {cpu: 1}}}\n---"
	)
	for name, tc := range map[string]struct {
		manifests, want, warning string
	}{
		"nothing to run":          {},
		"one replica by default":  {manifests: workloadOf("Deployment", "", oneCPU), want: "m5.large[web-0]"},
		"a limit is the request":  {manifests: workloadOf("Deployment", "", "limits: {cpu: 3}"), want: "z9.xlarge[web-0]"},
		"a Job runs what is left": {manifests: workloadOf("Job", "parallelism: 5, completions: 2,", ""), want: "m5.large[web-0 web-1]"},
		"a suspended Job":         {manifests: workloadOf("Job", "suspend: true,", oneCPU)},
		"two kinds with one name": {manifests: workloadOf("Job", "", "") + workloadOf("Deployment", "", ""), want: "m5.large[web-0 web-1]"},
		"a DaemonSet takes room":  {manifests: workloadOf("Deployment", "", oneCPU) + workloadOf("DaemonSet", "", oneCPU), want: "z9.xlarge[web-0]"},
		"a LimitRange": {want: "z9.xlarge[web-0]", manifests: workloadOf("Deployment", "", "") +
			"\n{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, default: {cpu: 3}}]}}"},
		"volumes fill a node": {want: "m5.large m5.large", warning: "StorageClass gp3 is in none of the files",
			manifests: workloadOf("StatefulSet", "replicas: 26, volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: gp3}}],", "")},
		"an existing node has room": {manifests: node + workloadOf("Deployment", "replicas: 2,", oneCPU), want: "m5.large[web-1]"},
		"and counts against limits": {manifests: node + workloadOf("Deployment", "replicas: 3,", "requests: {cpu: 3}"),
			want: "z9.xlarge[web-0] z9.xlarge[web-1] pending[web-2]"},
		"listed pods are not made again": {want: "m5.large[web-0]", manifests: node + workloadOf("Job", "parallelism: 2,", oneCPU) + `
apiVersion: v1
kind: Pod
metadata: {name: web-x, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: web, uid: u, controller: true}]}
spec: {nodeName: old, containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			code, stdout, stderr := runSimulate(t, simulatedCatalog, simulatedPool+simulatedClass+tc.manifests, "-o", "json")
			require.Zero(t, code, stderr)
			assert.Contains(t, stderr, tc.warning)
			assert.NotContains(t, stdout, "null")
			var s simulation
			require.NoError(t, json.Unmarshal([]byte(stdout), &s))
			var got []string
			for _, n := range s.Nodes {
				if tc.warning == "" {
					n.InstanceType += "[" + strings.Join(n.Pods, " ") + "]"
				}
				got = append(got, n.InstanceType)
			}
			for _, p := range s.Pending {
				got = append(got, "pending["+p.Pod+"]")
			}
			assert.Equal(t, tc.want, strings.ReplaceAll(strings.Join(got, " "), "default/", ""))
		})
	}
}

func TestSimulatePrintsATable(t *testing.T) {
	manifests := simulatedPool + simulatedClass + workloadOf("Deployment", "", "requests: {cpu: 1}") + workloadOf("Job", "parallelism: 5,", "requests: {cpu: 300}")
	code, stdout, stderr := runSimulate(t, simulatedCatalog, manifests, "--zones", "eu-west-1b")
	require.Zero(t, code, stderr)
	assert.Equal(t, `NODE        TYPE       ZONE         CAPACITY    PODS   CPU   MEMORY   $/HOUR
default-1   m5.large   eu-west-1b   on-demand   1      51%   0%       0.0960

New nodes:   1
Cost:        $0.0960 an hour, $70.08 a month
Pods:        1 on new nodes, 0 on existing nodes, 5 pending

Pending: default/web-1, default/web-2, default/web-3 and 2 more
  needs 300 CPUs; the largest type in pool default has 4; request less or allow larger types
`, stdout)
}

func TestSimulateRefusesBadInput(t *testing.T) {
	good := simulatedPool + simulatedClass
	for want, tc := range map[string]struct {
		catalog, manifests string
		args               []string
	}{
		"EC2NodeClass default is in none of the files": {catalog: simulatedCatalog, manifests: simulatedPool},
		"simulate at most 300000":                      {catalog: simulatedCatalog, manifests: good + workloadOf("Deployment", "replicas: 999999,", "")},
		"--zones: list zones":                          {catalog: simulatedCatalog, args: []string{"--zones", "a,,b"}},
		`--kubernetes-version: "new"`:                  {catalog: simulatedCatalog, args: []string{"--kubernetes-version", "new"}},
		"read the header":                              {},
		"line 1: column arch is missing":               {catalog: "name\nm5.large\n"},
		`line 3: vcpus is "four"`:                      {catalog: strings.Replace(simulatedCatalog, "amd64,4", "amd64,four", 1)},
		`line 2: on_demand_usd_per_hour is "NaN"`:      {catalog: strings.Replace(simulatedCatalog, "0.096", "NaN", 1)},
		`line 3: name is "m5.large"`:                   {catalog: strings.Replace(simulatedCatalog, "z9.xlarge", "m5.large", 1)},
	} {
		code, stdout, stderr := runSimulate(t, tc.catalog, tc.manifests, tc.args...)
		assert.Equal(t, 1, code, want)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
}

// dumpOf returns a cluster in eu-west-1 as kubectl lists it, with a node of the pool and one of a managed group.
func dumpOf(items ...string) string {
	node := func(name, labels, rest string) string {
		return "{apiVersion: v1, kind: Node, metadata: {name: " + name + ", uid: " + name + ", labels: {topology.kubernetes.io/zone: eu-west-1a, " + labels + "}}, " +
			rest + "status: {allocatable: {cpu: 8}}}"
	}
	items = append(items, node("pooled", "karpenter.sh/nodepool: default", ""), node("managed", "", "spec: {taints: [{key: system, effect: NoSchedule}]}, "))
	return "\n{apiVersion: v1, kind: List, items: [" + strings.Join(items, ",\n") + "]}"
}

// dumpedPod returns a pod of one CPU. Its owner is such as "ReplicaSet, name: web-abc".
func dumpedPod(name, node, owner, metadata, spec, status string) string {
	if owner != "" {
		metadata += "ownerReferences: [{apiVersion: apps/v1, uid: u, controller: true, kind: " + owner + "}],"
	}
	return "{apiVersion: v1, kind: Pod, metadata: {" + metadata + " name: " + name + ", resourceVersion: '5'}, status: {" + status + "}, " +
		"spec: {" + spec + " nodeName: '" + node + "', containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}}"
}

func simulated(t *testing.T, manifests string, args ...string) (s simulation, stderr string) {
	t.Helper()
	code, stdout, stderr := runSimulate(t, simulatedCatalog, manifests, append(args, "-o", "json")...)
	require.Zero(t, code, stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &s))
	return s, stderr
}

func TestSimulateCountsEachPodOfADumpOnce(t *testing.T) {
	const web, hash = "ReplicaSet, name: web-abc", "labels: {pod-template-hash: abc},"
	const template = "template: {spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}}"
	dump := dumpOf(
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, "+template+"}}",
		"{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-abc, ownerReferences: [{kind: Deployment, name: web, controller: true}]}, spec: {replicas: 3, "+template+"}}",
		dumpedPod("web-abc-1", "pooled", web, hash, "", ""),
		dumpedPod("web-abc-2", "managed", web, hash, "", ""),
		dumpedPod("web-abc-3", "", web, hash, "", ""),
		dumpedPod("web-abc-4", "pooled", web, hash+"deletionTimestamp: '2026-01-01T00:00:00Z',", "", ""),
		dumpedPod("db-0", "pooled", "StatefulSet, name: db", "", "volumes: [{name: a, persistentVolumeClaim: {claimName: data}}],", ""),
		dumpedPod("lost", "gone", "", "", "", ""),
		dumpedPod("serverless", "fargate-ip-10-0-0-1", "", "", "", ""),
		dumpedPod("picky", "", "", "", "nodeSelector: {a: b},", ""),
		dumpedPod("done", "pooled", "Job, name: once", "", "", "phase: Succeeded"),
		dumpedPod("agent-1", "pooled", "DaemonSet, name: agent", "", "", ""),
		dumpedPod("agent-2", "", "DaemonSet, name: agent", "", "", ""),
		dumpedPod("static", "managed", "Node, name: managed", "", "", ""),
	)
	pools := simulatedPool + simulatedClass

	s, stderr := simulated(t, pools+dump)
	assert.Equal(t, simulate.Pods{Total: 12, OnNewNodes: 4, Pending: 1, DaemonSet: 3, Finished: 2, OnOtherNodes: 2}, s.Pods)
	assert.Equal(t, 1, s.ReplannedNodes)
	// With the DaemonSet's pod, only the larger type has room for another, and then for two.
	assert.InDelta(t, 0.5, s.CostPerHour, 1e-9)
	assert.Equal(t, "eu-west-1a", s.Nodes[0].Zone)
	for _, warning := range []string{"lack the node of 1 pod", "lack 1 volume", "DaemonSet default/agent is in none of the files"} {
		assert.Contains(t, stderr, warning)
	}

	s, _ = simulated(t, pools+dump, "--keep-nodes")
	assert.Equal(t, simulate.Pods{Total: 12, OnExistingNodes: 4, Pending: 1, DaemonSet: 3, Finished: 2, OnOtherNodes: 2}, s.Pods)

	s, stderr = simulated(t, dump)
	assert.Equal(t, simulate.Pods{Total: 12, OnExistingNodes: 2, Pending: 1, DaemonSet: 3, Finished: 2, OnOtherNodes: 4}, s.Pods)
	assert.Contains(t, stderr, "pods stay on the nodes of pools that are in none of the files: default")

	require.Len(t, s.Pending, 1)
	assert.Equal(t, "the files hold no pool; add pools and their classes with -f", s.Pending[0].Reason)

	// The pool launches nothing, so its node stays.
	s, stderr = simulated(t, simulatedPool+dump)
	assert.Equal(t, simulate.Pods{Total: 12, OnExistingNodes: 4, Pending: 1, DaemonSet: 3, Finished: 2, OnOtherNodes: 2}, s.Pods)
	assert.Contains(t, stderr, "NodePool default launches nothing, and its nodes stay: EC2NodeClass default is in none of the files")

	orphan := "\n{apiVersion: tenon.sh/v1, kind: NodePool, metadata: {name: orphan, uid: u}, spec: {weight: 100, template: {spec: {nodeClassRef: {name: gone}}}}}\n---\n"
	s, _ = simulated(t, pools+orphan+dumpedPod("any", "", "", "", "", "")+"\n---\n"+dumpedPod("tied", "", "", "", "nodeSelector: {karpenter.sh/nodepool: orphan},", ""))
	require.Len(t, s.Nodes, 1)
	assert.Equal(t, "default", s.Nodes[0].Pool)
	require.Len(t, s.Pending, 1)
	assert.Contains(t, s.Pending[0].Reason, "pool orphan cannot launch: EC2NodeClass gone is in none of the files")

	_, stdout, _ := runSimulate(t, simulatedCatalog, pools+dump)
	assert.Contains(t, stdout, `New nodes:    2, in place of the pools' 1 in the files
Cost:         $0.5000 an hour, $365.00 a month
Pods:         4 on new nodes, 0 on existing nodes, 1 pending
Other pods:   3 of DaemonSets, 2 finished, 2 on nodes of no pool in the files
All pods:     12
`)
}

func TestSimulateSpreadsByTheLabelsThatControllersAdd(t *testing.T) {
	// Two pods of an older revision fill a node in one zone, which would keep the new ones out of it if they counted.
	old := "\n{apiVersion: v1, kind: Node, metadata: {name: old, labels: {topology.kubernetes.io/zone: us-east-1a}}, status: {capacity: {cpu: 2}}}\n---"
	for _, name := range []string{"a", "b"} {
		old += "\n" + dumpedPod(name, "old", "", "labels: {app: web},", "", "") + "\n---"
	}
	for _, tc := range []struct{ kind, size, label string }{
		{"Deployment", "replicas", "pod-template-hash"}, {"StatefulSet", "replicas", "controller-revision-hash"},
		{"Job", "parallelism", "batch.kubernetes.io/controller-uid"}, {"Job", "parallelism", "job-name"},
	} {
		workload := strings.Replace(workloadOf(tc.kind, tc.size+": 3,", "requests: {cpu: 1}"), "template: {spec: {", "template: {metadata: {labels: {app: web}}, spec: {"+
			"topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, "+
			"labelSelector: {matchLabels: {app: web}}, matchLabelKeys: ["+tc.label+"]}], ", 1)
		s, _ := simulated(t, simulatedPool+simulatedClass+old+workload)
		var zones []string
		for _, n := range s.Nodes {
			zones = append(zones, n.Zone)
		}
		assert.ElementsMatch(t, []string{"us-east-1a", "us-east-1b", "us-east-1c"}, zones, tc.label)
	}
}

func TestSimulateAppliesKarpentersOverlayToThePoolThatItNames(t *testing.T) {
	manifests := simulatedClass + `
{apiVersion: karpenter.sh/v1alpha1, kind: NodeOverlay, metadata: {name: dear}, spec: {price: "9", requirements: [
  {key: karpenter.sh/nodepool, operator: In, values: [a]}, {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}]}}
---`
	for _, name := range []string{"a", "b"} {
		manifests += "\n{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: " + name + "}, spec: {template: {spec: {nodeClassRef: {name: default}}}}}\n---\n" +
			dumpedPod(name, "", "", "", "nodeSelector: {karpenter.sh/nodepool: "+name+"},", "") + "\n---"
	}
	s, _ := simulated(t, manifests)
	types := map[string]string{}
	for _, n := range s.Nodes {
		types[n.Pool] = n.InstanceType
	}
	assert.Equal(t, map[string]string{"a": "z9.xlarge", "b": "m5.large"}, types)
}

func TestValidateSaysWhenItHasCheckedNothing(t *testing.T) {
	var out, errs strings.Builder
	code := Run(t.Context(), []string{"tenon", "validate", "-f", "-"}, Streams{strings.NewReader("# No pool yet.\n"), &out, &errs})
	assert.Zero(t, code)
	assert.Contains(t, errs.String(), "warning: nothing was checked")
	assert.Equal(t, "checked: 0, errors: 0, warnings: 1\n", out.String())
}
