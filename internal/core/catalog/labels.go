package catalog

import (
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// familyParts finds the category and generation: inf and 2 in inf2, u and 1 in u-6tb1.
var familyParts = regexp.MustCompile(`^([a-z]+)(?:-[0-9]+tb)?([0-9]+)`)

// labelsOf returns the well-known labels that do not depend on the offering.
func labelsOf(s *Shape, image v1.AMIFamily) map[string]string {
	family, size, _ := strings.Cut(s.Name, ".")
	labels := map[string]string{
		corev1.LabelInstanceTypeStable:      s.Name,
		corev1.LabelArchStable:              s.Arch,
		corev1.LabelOSStable:                string(corev1.Linux),
		v1.LabelInstanceFamily:              family,
		v1.LabelInstanceSize:                size,
		v1.LabelInstanceFlex:                strconv.FormatBool(strings.Contains(family, "-flex")),
		v1.LabelInstanceHypervisor:          s.Hypervisor,
		v1.LabelInstanceEncryptionInTransit: strconv.FormatBool(s.EncryptionInTransit),
	}
	setText := func(key, value string) {
		value = labelValue(value)
		if value != "" {
			labels[key] = value
		}
	}
	setNumber := func(key string, value int64) {
		if value > 0 {
			labels[key] = strconv.FormatInt(value, 10)
		}
	}
	if parts := familyParts.FindStringSubmatch(family); parts != nil {
		setText(v1.LabelInstanceCategory, parts[1])
		setText(v1.LabelInstanceGeneration, parts[2])
	}
	if image.Windows() {
		setText(corev1.LabelOSStable, string(corev1.Windows))
		setText(corev1.LabelWindowsBuild, windowsBuild(image))
	}
	if s.InstanceStoreNVMe {
		setNumber(v1.LabelInstanceLocalNVMe, s.InstanceStoreGB)
	}
	setNumber(v1.LabelInstanceCPU, s.VCPUs)
	setNumber(v1.LabelInstanceMemory, s.MemoryMiB)
	setText(v1.LabelInstanceCPUManufacturer, s.CPUManufacturer)
	setNumber(v1.LabelInstanceCPUClock, s.ClockMHz)
	setNumber(v1.LabelInstanceNetworkBandwidth, s.NetworkMbps)
	setNumber(v1.LabelInstanceEBSBandwidth, s.EBSMbps)
	setText(v1.LabelInstanceGPUName, s.GPU.Name)
	setText(v1.LabelInstanceGPUManufacturer, s.GPU.Manufacturer)
	setNumber(v1.LabelInstanceGPUCount, s.GPU.Count)
	setNumber(v1.LabelInstanceGPUMemory, s.GPU.MemoryMiB)
	setText(v1.LabelInstanceAcceleratorName, s.Accelerator.Name)
	setText(v1.LabelInstanceAcceleratorManufacturer, s.Accelerator.Manufacturer)
	setNumber(v1.LabelInstanceAcceleratorCount, s.Accelerator.Count)
	return labels
}

func windowsBuild(family v1.AMIFamily) string {
	switch family {
	case v1.FamilyWindows2019:
		return "10.0.17763"
	case v1.FamilyWindows2022:
		return "10.0.20348"
	}
	return "10.0.26100"
}

// labelValue turns a name from EC2 into a label value: lower case, with hyphens for anything that a label cannot hold.
func labelValue(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789.", r)
	})
	return strings.Trim(strings.Join(words, "-"), ".-")
}
