package scheduler

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
)

// irrelevantFields lists, by reason, the fields under PodSpec in which the pods of one batch may differ.
var irrelevantFields = map[string]string{
	"it says how the pod runs, and no filter of kube-scheduler reads it": `
		PodSpec.RestartPolicy PodSpec.TerminationGracePeriodSeconds PodSpec.ActiveDeadlineSeconds PodSpec.DNSPolicy PodSpec.DNSConfig
		PodSpec.ServiceAccountName PodSpec.DeprecatedServiceAccount PodSpec.AutomountServiceAccountToken PodSpec.HostPID PodSpec.HostIPC
		PodSpec.ShareProcessNamespace PodSpec.SecurityContext PodSpec.ImagePullSecrets PodSpec.Hostname PodSpec.Subdomain PodSpec.HostAliases
		PodSpec.ReadinessGates PodSpec.EnableServiceLinks PodSpec.SetHostnameAsFQDN PodSpec.HostnameOverride PodSpec.OS
		Container.Name Container.Image Container.Command Container.Args Container.WorkingDir Container.EnvFrom Container.Env
		Container.ResizePolicy Container.VolumeDevices Container.LivenessProbe Container.ReadinessProbe Container.StartupProbe
		Container.Lifecycle Container.TerminationMessagePath Container.TerminationMessagePolicy Container.ImagePullPolicy
		Container.SecurityContext Container.Stdin Container.StdinOnce Container.TTY ContainerPort.Name Container.VolumeMounts
		Volume.Name PersistentVolumeClaimVolumeSource.ReadOnly`,
	"it takes no resources and no ports":                       `PodSpec.EphemeralContainers`,
	"it says how the pod leaves a node":                        `PodSpec.EvictionResponders Toleration.TolerationSeconds`,
	"preemption is left to kube-scheduler":                     `PodSpec.PriorityClassName PodSpec.Priority PodSpec.PreemptionPolicy`,
	"the pods of a scheduling group are planned one by one":    `PodSpec.SchedulingGroup`,
	"admission copies what it needs into other fields":         `PodSpec.RuntimeClassName ResourceRequirements.Limits`,
	"it refers to PodSpec.ResourceClaims, which is in the key": `ResourceRequirements.Claims`,
	"only volumes that have a claim are followed": `
		VolumeSource.HostPath VolumeSource.EmptyDir VolumeSource.GCEPersistentDisk VolumeSource.AWSElasticBlockStore VolumeSource.GitRepo
		VolumeSource.Secret VolumeSource.NFS VolumeSource.ISCSI VolumeSource.Glusterfs VolumeSource.RBD VolumeSource.FlexVolume
		VolumeSource.Cinder VolumeSource.CephFS VolumeSource.Flocker VolumeSource.DownwardAPI VolumeSource.FC VolumeSource.AzureFile
		VolumeSource.ConfigMap VolumeSource.VsphereVolume VolumeSource.Quobyte VolumeSource.AzureDisk VolumeSource.PhotonPersistentDisk
		VolumeSource.Projected VolumeSource.PortworxVolume VolumeSource.ScaleIO VolumeSource.StorageOS VolumeSource.CSI VolumeSource.Image`,
}

// fieldChange is a change to a field that matters only with certain values, or together with another field.
type fieldChange struct{ given, change func(*corev1.Pod) }

func specialChanges() map[string]fieldChange {
	hostNetwork := func(p *corev1.Pod) {
		p.Spec.HostNetwork = true
		p.Spec.Containers[0].Ports[0].HostPort = 0
	}
	return map[string]fieldChange{
		"PodSpec.SchedulerName":  {change: func(p *corev1.Pod) { p.Spec.SchedulerName = fargateScheduler }},
		"PodSpec.ResourceClaims": {change: func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}} }},
		"PodSpec.HostNetwork":    {hostNetwork, func(p *corev1.Pod) { p.Spec.HostNetwork = false }},
		"PodSpec.HostUsers":      {hostNetwork, func(p *corev1.Pod) { p.Spec.HostUsers = new(false) }},
		"PodSpec.NodeName": {
			func(p *corev1.Pod) {
				p.Spec.NodeName = "a"
				p.ManagedFields = []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:nodeName":{}}}`)}}
			},
			func(p *corev1.Pod) { p.Spec.NodeName = "b" },
		},
		"ContainerPort.ContainerPort": {hostNetwork, func(p *corev1.Pod) { p.Spec.Containers[0].Ports[0].ContainerPort++ }},
		"Container.RestartPolicy":     {change: func(p *corev1.Pod) { p.Spec.InitContainers[0].RestartPolicy = nil }},
		"Container.RestartPolicyRules": {change: func(p *corev1.Pod) {
			p.Spec.Containers[0].RestartPolicyRules = []corev1.ContainerRestartRule{{Action: corev1.ContainerRestartRuleActionRestartAllContainers}}
		}},
		"VolumeSource.Ephemeral": {change: func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
		}},
		"TopologySpreadConstraint.WhenUnsatisfiable": {change: func(p *corev1.Pod) {
			p.Spec.TopologySpreadConstraints[0].WhenUnsatisfiable = corev1.ScheduleAnyway
		}},
	}
}

// constrainedPod has what other fields need in order to matter, such as a host port for its protocol.
func constrainedPod() *corev1.Pod {
	p := ct.Pod("web", "1", ct.Spread(corev1.LabelTopologyZone), ct.Apart(corev1.LabelHostname, "web"), ct.Beside(corev1.LabelHostname, "db"))
	p.Labels["changed"] = "true" // Label keys of a selector are changed to this.
	p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80, ContainerPort: 80}}
	sidecar := p.Spec.Containers[0].DeepCopy()
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	p.Spec.InitContainers = []corev1.Container{*sidecar}
	preferred := []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: corev1.PodAffinityTerm{LabelSelector: ct.App("cache")}}}
	p.Spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution = preferred
	p.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = preferred
	return p.DeepCopy()
}

// A pod is planned as the first pod of its batch is. So a field that the key misses lets pods go where they cannot run.
// This test fails for a new field of Kubernetes until it is in the key or in irrelevantFields, and for a new constraint
// that reads a field which is listed there.
func TestEveryPodFieldSplitsBatchesOrIsListedAsIrrelevant(t *testing.T) {
	irrelevant := sets.New[string]()
	for _, fields := range irrelevantFields {
		irrelevant.Insert(strings.Fields(fields)...)
	}
	special := specialChanges()
	seen := sets.New[string]()
	for _, path := range leavesOf(reflect.TypeFor[corev1.PodSpec](), nil) {
		seen.Insert(path.names()...)
		listed := irrelevant.HasAny(path.names()...)
		before := constrainedPod()
		var after *corev1.Pod
		if i := slices.IndexFunc(path.names(), func(name string) bool { return special[name].change != nil }); i >= 0 && !listed {
			c := special[path.names()[i]]
			if c.given != nil {
				c.given(before)
			}
			after = before.DeepCopy()
			c.change(after)
		} else {
			path.reach(before)
			after = before.DeepCopy()
			changeValue(t, path.reach(after))
		}

		batches := emptyClassifier().batchesOf([]podToPlace{{pod: cluster.NewPod(before)}, {pod: cluster.NewPod(after)}})
		if !listed {
			assert.Equal(t, 2, len(batches), "pods that differ in %v share a batch; add the field to appendClassKey or to irrelevantFields", path.names())
			continue
		}
		assert.Equal(t, 1, len(batches), "%v is listed as irrelevant, but splits batches", path.names())
		sameClass := reflect.DeepEqual(classAlone(before), classAlone(after))
		assert.True(t, sameClass, "%v is listed as irrelevant, but a class is made from it; add it to appendClassKey", path.names())
	}
	assert.Empty(t, sets.List(irrelevant.Union(sets.KeySet(special)).Difference(seen)), "these fields do not exist")
}

func TestEveryDerivedNeedChangesTheClassKey(t *testing.T) {
	selectors := []filter.Selector{{Terms: []requirement.Set{term("rack", v1.OpExists)}}}
	examples := map[string]derivedNeeds{
		"unsupported": {unsupported: "has a gate"},
		"features":    {features: []string{"Feature"}},
		"extended":    {extended: []cluster.Amount{{Name: "nvidia.com/gpu", Value: 1}}},
		"required":    {required: selectors},
		"preferred":   {preferred: selectors},
	}
	pod := cluster.NewPod(ct.Pod("web", "1"))
	keys := sets.New(string(appendClassKey(nil, pod, &derivedNeeds{})))
	for field := range reflect.TypeFor[derivedNeeds]().Fields() {
		needs := examples[field.Name]
		key := string(appendClassKey(nil, pod, &needs))
		assert.False(t, keys.Has(key), "derivedNeeds.%s needs an example here, and a place of its own in appendClassKey", field.Name)
		keys.Insert(key)
	}
}

func emptyClassifier() *classifier { return newScheduler(ct.New().Snapshot(), ct.Now()).classifier }

// classAlone returns the class that the pod gets when no other pod has made it.
func classAlone(p *corev1.Pod) *podClass {
	p = p.DeepCopy()
	for i := range p.Spec.Tolerations {
		p.Spec.Tolerations[i].TolerationSeconds = nil // A class keeps whole tolerations, and never reads this.
	}
	return emptyClassifier().classOf(cluster.NewPod(p))
}

// fieldPath leads from a PodSpec to one of the values in it.
type fieldPath []pathStep

type pathStep struct {
	// name is Type.Field.
	name  string
	index int
}

func (p fieldPath) names() []string {
	var names []string
	for _, step := range p {
		names = append(names, step.name)
	}
	return names
}

// leavesOf returns the path to every value under the type that is not a struct.
func leavesOf(typ reflect.Type, path fieldPath) []fieldPath {
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct {
		return []fieldPath{path}
	}
	var leaves []fieldPath
	for field := range typ.Fields() {
		if field.IsExported() {
			leaves = append(leaves, leavesOf(field.Type, append(slices.Clip(path), pathStep{typ.Name() + "." + field.Name, field.Index[0]}))...)
		}
	}
	return leaves
}

// reach returns the pod's value at the path. On the way it fills in nil pointers, and gives empty lists one element.
func (p fieldPath) reach(pod *corev1.Pod) reflect.Value {
	v := reflect.ValueOf(&pod.Spec).Elem()
	for _, step := range p {
		v = v.Field(step.index)
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		if v.Kind() == reflect.Slice {
			if v.Len() == 0 {
				v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			}
			v = v.Index(0)
		}
	}
	return v
}

func changeValue(t *testing.T, v reflect.Value) {
	t.Helper()
	switch {
	case v.Kind() == reflect.String:
		v.SetString("changed")
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanInt():
		v.SetInt(v.Int() + 1)
	case v.CanUint():
		v.SetUint(v.Uint() + 1)
	case v.Type() == reflect.TypeFor[corev1.ResourceList]():
		v.Set(reflect.ValueOf(ct.List("cpu", "7")))
	case v.Type() == reflect.TypeFor[map[string]string]():
		v.Set(reflect.ValueOf(map[string]string{"changed": "true"}))
	default:
		t.Fatalf("changeValue cannot change a %s", v.Type())
	}
}
