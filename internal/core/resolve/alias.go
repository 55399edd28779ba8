package resolve

import (
	"fmt"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

const (
	amd64 = "amd64"
	arm64 = "arm64"
)

// Hardware is a kind of instance type that needs an image of its own.
type Hardware struct {
	Architecture, Variant string
}

// allHardware lists the standard variant first, so that the first image of a class is its plainest.
func allHardware() []Hardware {
	return []Hardware{
		{amd64, v1.VariantStandard}, {amd64, v1.VariantNVIDIA}, {amd64, v1.VariantNeuron},
		{arm64, v1.VariantStandard}, {arm64, v1.VariantNVIDIA},
	}
}

// Parameter is a public SSM parameter that holds the ID of an EKS-optimized image.
type Parameter struct {
	Name   string
	Serves []Hardware
}

// AliasParameters returns the parameters of an alias for one Kubernetes minor version. Not all of them need exist.
func AliasParameters(alias v1.AMIAlias, minor string) []Parameter {
	release := alias.Release()
	eks := func(folder, pinned string, serves ...Hardware) Parameter {
		leaf := "recommended"
		if release != v1.LatestRelease {
			leaf = fmt.Sprintf("%s-%s-%s", pinned, minor, release)
		}
		return Parameter{fmt.Sprintf("/aws/service/eks/optimized-ami/%s/%s/%s/image_id", minor, folder, leaf), serves}
	}
	bottlerocket := func(flavor string, serves ...Hardware) Parameter {
		return Parameter{fmt.Sprintf("/aws/service/bottlerocket/aws-k8s-%s%s/%s/%s/image_id",
			minor, flavor, ec2Architecture(serves[0].Architecture), strings.TrimPrefix(release, "v")), serves}
	}
	standard, nvidia, neuron := Hardware{amd64, v1.VariantStandard}, Hardware{amd64, v1.VariantNVIDIA}, Hardware{amd64, v1.VariantNeuron}
	armStandard, armNVIDIA := Hardware{arm64, v1.VariantStandard}, Hardware{arm64, v1.VariantNVIDIA}

	switch family := alias.Family(); family {
	case v1.FamilyAL2023:
		var parameters []Parameter
		for _, hw := range allHardware() {
			arch := ec2Architecture(hw.Architecture)
			parameters = append(parameters, eks("amazon-linux-2023/"+arch+"/"+hw.Variant, "amazon-eks-node-al2023-"+arch+"-"+hw.Variant, hw))
		}
		return parameters
	case v1.FamilyAL2:
		return []Parameter{
			eks("amazon-linux-2", "amazon-eks-node", standard),
			eks("amazon-linux-2-gpu", "amazon-eks-gpu-node", nvidia, neuron),
			eks("amazon-linux-2-arm64", "amazon-eks-arm64-node", armStandard),
		}
	case v1.FamilyBottlerocket:
		return []Parameter{
			bottlerocket("", standard, neuron), bottlerocket("-nvidia", nvidia),
			bottlerocket("", armStandard), bottlerocket("-nvidia", armNVIDIA),
		}
	case v1.FamilyCustom:
		return nil
	default:
		year := strings.TrimPrefix(string(family), "Windows")
		return []Parameter{{fmt.Sprintf("/aws/service/ami-windows-latest/Windows_Server-%s-English-Core-EKS_Optimized-%s/image_id", year, minor), []Hardware{standard}}}
	}
}

func ec2Architecture(arch string) string {
	if arch == amd64 {
		return "x86_64"
	}
	return arch
}
