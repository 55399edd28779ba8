package karpenter

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

type bufferSpec struct {
	ProvisioningStrategy string `json:"provisioningStrategy"`
	PodTemplateRef       struct {
		Name string `json:"name"`
	} `json:"podTemplateRef"`
	ScalableRef struct {
		APIGroup string `json:"apiGroup"`
		Kind     string `json:"kind"`
		Name     string `json:"name"`
	} `json:"scalableRef"`
	Replicas   int32               `json:"replicas"`
	Percentage int32               `json:"percentage"`
	Limits     corev1.ResourceList `json:"limits"`
}

// convertBuffer turns a CapacityBuffer into the headroom of the pool that its pods would use.
func (c *converter) convertBuffer(d *source.Document) {
	var buffer source.Manifest[bufferSpec]
	if findings := d.Decode(&buffer); len(findings) > 0 {
		c.findings = append(c.findings, findings...)
		return
	}
	spec := &buffer.Spec
	pod, replicas, ok := c.bufferedPod(d, spec)
	if !ok {
		return
	}
	requests := cluster.NewPod(&corev1.Pod{Spec: cluster.WithDefaultRequests(pod, nil)}).Requests
	requests.Pods = 0
	shareRoundedUp := (int64(replicas)*int64(spec.Percentage) + 99) / 100
	slots := max(int64(spec.Replicas), shareRoundedUp)
	for name, limit := range spec.Limits {
		each := requests.Get(name)
		if each <= 0 {
			continue
		}
		// A buffer with neither replicas nor a percentage is as large as its limits allow.
		if fit := cluster.Units(name, limit) / each; slots == 0 || fit < slots {
			slots = fit
		}
	}
	pools := slices.DeleteFunc(slices.Clone(c.pools), func(p *source.Declaration) bool {
		return cmp.Or(pod.NodeSelector[v1.LabelKarpenterNodePool], p.Name) != p.Name
	})
	if len(pools) != 1 || pools[0].Spec["headroom"] != nil {
		c.fail(d, "spec", "headroom belongs to one pool, and a pool has one; select a pool of the input with the nodeSelector %s, "+
			"or leave this buffer out and set spec.headroom by hand", v1.LabelKarpenterNodePool)
		return
	}
	if slots == 0 {
		c.findings.Notef(d, source.Path("spec"), "dropped: it keeps room for no pod")
		return
	}
	size := map[string]any{}
	for name, amount := range requests.List() {
		size[string(name)] = amount.String()
	}
	pools[0].Spec["headroom"] = map[string]any{"slots": slots, "requests": size}
	pools[0].Relocations = append(pools[0].Relocations, source.Relocation{To: source.Path("spec.headroom"), From: source.Path("spec"), Document: d})
	c.note(pools[0], "headroom", "became %d slots of headroom in NodePool %s, a number that no longer follows the workload, "+
		"with the pod's requests and none of its other constraints", slots, pools[0].Name)
}

// bufferedPod returns the pod that a buffer keeps room for, and how many replicas its workload has.
func (c *converter) bufferedPod(d *source.Document, spec *bufferSpec) (pod corev1.PodSpec, replicas int32, ok bool) {
	kind := cmp.Or(spec.ScalableRef.Kind, "PodTemplate")
	name := cmp.Or(spec.ScalableRef.Name, spec.PodTemplateRef.Name)
	at := slices.IndexFunc(c.documents, func(other *source.Document) bool {
		return other.Kind == kind && other.Name == name && other.Namespace == d.Namespace
	})
	if at < 0 {
		c.fail(d, "spec", "%s %q is not in the input; add its file, since headroom needs the pod's requests", kind, name)
		return pod, 0, false
	}
	var findings source.Findings
	switch workload := c.documents[at]; kind {
	case "PodTemplate":
		var o corev1.PodTemplate
		findings = workload.Decode(&o)
		pod = o.Template.Spec
	case "Deployment":
		var o appsv1.Deployment
		findings = workload.Decode(&o)
		pod = o.Spec.Template.Spec
		replicas = ptr.Deref(o.Spec.Replicas, 1)
	case "StatefulSet":
		var o appsv1.StatefulSet
		findings = workload.Decode(&o)
		pod = o.Spec.Template.Spec
		replicas = ptr.Deref(o.Spec.Replicas, 1)
	default:
		findings.Errorf(d, source.Path("spec.scalableRef.kind"),
			"only a Deployment or StatefulSet can be read; leave this buffer out and set spec.headroom by hand")
	}
	c.findings = append(c.findings, findings...)
	return pod, replicas, len(findings) == 0
}
