package resolve

import (
	"regexp"
	"strings"
)

// The names of EKS-optimized images. Each captures the part that all releases share, the
// Kubernetes version within it, and the release.
var (
	amazonLinuxName  = regexp.MustCompile(`^(amazon-eks-[a-z0-9_-]*?node-(?:[a-z0-9_-]+-)?(1\.[0-9]+)-)(v[0-9]{8})`)
	bottlerocketName = regexp.MustCompile(`^(bottlerocket-aws-k8s-(1\.[0-9]+)-[a-z0-9_-]*?)(v[0-9]+\.[0-9]+\.[0-9]+)`)
	windowsName      = regexp.MustCompile(`^(Windows_Server-[0-9]{4}-English-[A-Za-z]+-EKS_Optimized-(1\.[0-9]+)-)()`)
	// versionInName finds the Kubernetes version in names such as acme-eks-1.33-2026 and ubuntu-eks/k8s_1.33/images.
	versionInName = regexp.MustCompile(`(?i)(?:eks|k8s|kubernetes|kube)(?:-node)?[-_/ ]v?(1\.[2-9][0-9])(?:[^0-9]|$)`)
)

// imageName is what the name of an image says about it. Each field may be empty.
type imageName struct {
	// series is the start of the name, which all releases of an EKS-optimized image share.
	series  string
	minor   string
	release string
}

func parseImageName(name string) imageName {
	if m := amazonLinuxName.FindStringSubmatch(name); m != nil {
		family := "al2@"
		if strings.Contains(m[1], "al2023") {
			family = "al2023@"
		}
		return imageName{m[1], m[2], family + m[3]}
	}
	if m := bottlerocketName.FindStringSubmatch(name); m != nil {
		return imageName{m[1], m[2], "bottlerocket@" + m[3]}
	}
	if m := windowsName.FindStringSubmatch(name); m != nil {
		return imageName{series: m[1], minor: m[2]}
	}
	if m := versionInName.FindStringSubmatch(name); m != nil {
		return imageName{minor: m[1]}
	}
	return imageName{}
}
