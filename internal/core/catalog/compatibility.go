package catalog

import (
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// runsOn reports whether an image makes a working node of an instance type of its architecture.
// EC2 launches the pairs below without an error. Only AWS's documentation says that they do not work.
func runsOn(image *v1.AMI, family v1.AMIFamily, shape *Shape) bool {
	switch {
	case family == v1.FamilyAL2023, strings.HasPrefix(image.Release, "al2023@"):
		// AL2023 is compiled for Graviton2 or later, and its kernel panics on the first Graviton.
		if shape.Family() == "a1" {
			return false
		}
	case family.Windows():
		// EKS supports no Windows workloads on these.
		if slices.Contains([]string{"c3", "c4", "d2", "i2", "m4", "r3"}, shape.Family()) {
			return shape.Name == "m4.16xlarge"
		}
	}
	// The GPUs of p2 need NVIDIA's driver 470 or older, which no EKS-optimized image has.
	lacksDriver := shape.Family() == "p2" && image.Release != ""
	return !lacksDriver
}
