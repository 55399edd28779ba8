package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// Offline returns what a class would resolve to in an account that has a subnet in each zone and every
// image of the class's family. The version is the control plane's, such as 1.37, and may be empty;
// settings may be nil. The IDs are made up, so nothing can be launched from the result.
func Offline(class *v1.EC2NodeClassSpec, zones []string, version string, settings *v1.ClusterSettingsSpec) v1.ResolvedClass {
	resolved := v1.ResolvedClass{
		SecurityGroupIDs: []string{"sg-offline"},
		InstanceProfile:  cmp.Or(class.InstanceProfile, class.Role),
	}
	if settings != nil {
		resolved.Networking = settings.Networking
		resolved.Cluster.ServiceCIDR = settings.Cluster.ServiceCIDR
	}
	for i, zone := range slices.Sorted(slices.Values(zones)) {
		resolved.Subnets = append(resolved.Subnets, v1.Subnet{ID: fmt.Sprintf("subnet-%d", i+1), Zone: zone, ZoneID: zoneID(zone)})
	}
	for _, hw := range offlineHardware(class.Alias()) {
		resolved.AMIs = append(resolved.AMIs, v1.AMI{
			ID:             "ami-" + hw.Architecture + hw.Variant,
			Architecture:   hw.Architecture,
			Variant:        hw.Variant,
			KubeletVersion: cmp.Or(string(class.KubernetesVersion), version),
		})
	}
	return resolved
}

func offlineHardware(alias v1.AMIAlias) []Hardware {
	if alias == "" {
		return allHardware()
	}
	var served []Hardware
	for _, p := range AliasParameters(alias, "") {
		served = append(served, p.Serves...)
	}
	return sliceutil.Filter(allHardware(), func(hw Hardware) bool { return slices.Contains(served, hw) })
}

// zoneID makes up an ID in AWS's form, such as use1-az2 for us-east-1b. Real ones differ by account.
func zoneID(zone string) string {
	parts := strings.Split(zone, "-")
	if len(parts) != 3 || len(parts[2]) < 2 {
		return zone
	}
	number, letter := parts[2][:len(parts[2])-1], parts[2][len(parts[2])-1]
	compass := strings.NewReplacer("north", "n", "south", "s", "east", "e", "west", "w", "central", "c").Replace(parts[1])
	return fmt.Sprintf("%s%s%s-az%d", parts[0], compass, number, letter-'a'+1)
}
