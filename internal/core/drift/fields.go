package drift

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

type revision = v1.NodePoolRevisionSpec

// FieldImage is the field of a difference between images.
const FieldImage v1.DriftField = "image"

// The fields that are compared with facts of the node, or that others refer to.
const (
	fieldSubnets        v1.DriftField = "subnets"
	fieldReservations   v1.DriftField = "capacityReservations"
	fieldSecurityGroups v1.DriftField = "securityGroups"
	fieldRequirements   v1.DriftField = "requirements"
	fieldTaints         v1.DriftField = "taints"
	fieldStartupTaints  v1.DriftField = "startupTaints"
	fieldRestart        v1.DriftField = "restart"
)

// input is a part of a revision that is compared by value.
type input struct {
	field v1.DriftField
	value func(*revision) any
}

// launchInputs are fixed when an instance is launched. The image, subnet, reservation and
// requirements are not among them: a revision offers a choice of those, so the node decides.
func launchInputs() []input {
	return []input{
		{fieldSecurityGroups, func(r *revision) any { return sortedList(r.Resolved.SecurityGroupIDs) }},
		{"instanceProfile", func(r *revision) any { return r.Resolved.InstanceProfile }},
		{"amiFamily", func(r *revision) any { return r.Class.Family() }},
		{"userData", func(r *revision) any { return secret(r.Class.UserData) }},
		{"kubelet", func(r *revision) any { return r.Class.Kubelet }},
		{"blockDeviceMappings", disks},
		{"instanceStorePolicy", func(r *revision) any { return r.Class.InstanceStorePolicy }},
		{"metadataOptions", metadataOptions},
		{"detailedMonitoring", detailedMonitoring},
		{"cpuOptions", func(r *revision) any { return r.Class.CPUOptions }},
		{"associatePublicIPAddress", func(r *revision) any { return r.Class.AssociatePublicIPAddress }},
		{"ipPrefixCount", func(r *revision) any { return ptr.Deref(r.Class.IPPrefixCount, 0) }},
		{"networkInterfaces", interfaces},
		{"connectionTracking", func(r *revision) any { return r.Class.ConnectionTracking }},
		{"context", func(r *revision) any { return r.Class.Context }},
		{"placementGroup", func(r *revision) any { return ptr.Deref(r.Resolved.PlacementGroup, v1.PlacementGroup{}).ID }},
		{"launchTemplate", baseTemplate},
		{"cluster", clusterAccess},
		{"networking", func(r *revision) any { return r.Resolved.Networking }},
		{fieldTaints, func(r *revision) any { return taints(r.Template.Spec.Taints) }},
		{fieldStartupTaints, func(r *revision) any { return taints(r.Template.Spec.StartupTaints) }},
	}
}

// keyedInputs are maps on the Node or the instance that others write to as well, so they are updated key by key.
func keyedInputs() []input {
	return []input{
		{v1.FieldLabels, func(r *revision) any { return r.Template.Metadata.Labels }},
		{v1.FieldAnnotations, func(r *revision) any { return r.Template.Metadata.Annotations }},
		{v1.FieldTags, func(r *revision) any { return r.Class.Tags }},
	}
}

// recordedInputs are read from a claim's applied revision, so they are updated just by pointing the claim at another one.
func recordedInputs() []input {
	return []input{
		{"nodeClassRef", func(r *revision) any { return r.Template.Spec.NodeClassRef.Name }},
		{"startupTimeout", func(r *revision) any { return r.Template.Spec.StartupTimeout }},
		{"expireAfter", func(r *revision) any { return r.Template.Spec.ExpireAfter }},
		{"expiryJitter", func(r *revision) any { return r.Template.Spec.ExpiryJitter }},
		{"maxLifetime", func(r *revision) any { return r.Template.Spec.MaxLifetime }},
		{"terminationGracePeriod", func(r *revision) any { return r.Template.Spec.TerminationGracePeriod }},
	}
}

// ActionFor returns what a difference in the field takes, or v1.DriftNone if there is no such field.
func ActionFor(field v1.DriftField) v1.DriftAction {
	named := func(in input) bool { return in.field == field }
	choices := []v1.DriftField{FieldImage, fieldSubnets, fieldReservations, fieldRequirements}
	switch {
	case slices.Contains(choices, field), slices.ContainsFunc(launchInputs(), named):
		return v1.DriftReplace
	case slices.ContainsFunc(slices.Concat(keyedInputs(), recordedInputs()), named):
		return v1.DriftInPlace
	}
	return v1.DriftNone
}

func compare(inputs []input, have, want *revision, action v1.DriftAction) Report {
	var report Report
	for _, in := range inputs {
		name, had, wanted := string(in.field), in.value(have), in.value(want)
		// Most inputs are the same, and flattening them costs far more than finding that out.
		if !reflect.DeepEqual(had, wanted) {
			report = append(report, flatten(name, had).diff(flatten(name, wanted), action)...)
		}
	}
	return report
}

// disks returns the block devices by name, with defaults filled in, so that reordering them or spelling out a default changes nothing.
func disks(r *revision) any {
	type disk struct {
		RootVolume bool           `json:"rootVolume"`
		EBS        v1.BlockDevice `json:"ebs"`
	}
	mappings := r.Class.BlockDeviceMappings
	if len(mappings) == 0 && r.Resolved.LaunchTemplate == nil {
		mappings = catalog.DefaultDisks(r.Class.Family())
	}
	byDevice := map[string]disk{}
	for _, m := range mappings {
		ebs := m.EBS
		if size := ebs.SizeGiB(); size > 0 {
			ebs.VolumeSize = resource.NewQuantity(size<<30, resource.BinarySI)
		}
		if ptr.Deref(ebs.DeleteOnTermination, true) {
			ebs.DeleteOnTermination = nil
		}
		// Which volume holds pods' storage is a question only where there are several.
		byDevice[m.DeviceName] = disk{m.RootVolume && len(mappings) > 1, ebs}
	}
	return byDevice
}

// metadataOptions fills in Tenon's defaults, unless a launch template of the user's supplies what is unset.
func metadataOptions(r *revision) any {
	if r.Resolved.LaunchTemplate != nil {
		return r.Class.MetadataOptions
	}
	return r.Class.MetadataOptions.OrDefault()
}

func detailedMonitoring(r *revision) any {
	if r.Resolved.LaunchTemplate != nil {
		return r.Class.DetailedMonitoring
	}
	return ptr.Deref(r.Class.DetailedMonitoring, false)
}

func interfaces(r *revision) any {
	byPlace := map[string]string{}
	for _, n := range r.Class.NetworkInterfaces {
		byPlace[fmt.Sprintf("%d/%d", n.NetworkCardIndex, n.DeviceIndex)] = n.InterfaceType
	}
	return byPlace
}

func baseTemplate(r *revision) any {
	if t := r.Resolved.LaunchTemplate; t != nil {
		return fmt.Sprintf("%s version %d", t.ID, t.Version)
	}
	return nil
}

func clusterAccess(r *revision) any {
	if r.Class.Family() == v1.FamilyCustom {
		return nil // Its user data is passed on untouched.
	}
	c := r.Resolved.Cluster
	return struct {
		Name        string `json:"name"`
		Endpoint    string `json:"endpoint"`
		Authority   secret `json:"certificateAuthority"`
		ServiceCIDR string `json:"serviceCIDR"`
	}{c.Name, c.Endpoint, secret(c.CertificateAuthority), c.ServiceCIDR}
}

func taints(all []v1.Taint) map[string]string {
	byKey := map[string]string{}
	for _, t := range all {
		byKey[t.Key+":"+string(t.Effect)] = t.Value
	}
	return byKey
}

func sortedList(values []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(values))), ", ")
}
