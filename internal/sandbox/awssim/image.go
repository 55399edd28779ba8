package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Family says which user data an image understands.
type Family string

// The image families.
const (
	AL2023       Family = "AL2023"
	AL2          Family = "AL2"
	Bottlerocket Family = "Bottlerocket"
	Windows      Family = "Windows"
)

// Image is an AMI.
type Image struct {
	ID, Name string
	// Owner is an account ID.
	Owner  string
	Family Family
	// Arch is amd64 or arm64.
	Arch string
	// Variant is standard, nvidia, neuron, fips, gpu (AL2's for both NVIDIA and Neuron), or the year of a Windows release.
	Variant string
	// Kubernetes is the kubelet's minor version, such as 1.37.
	Kubernetes string
	// Release is such as v20261101, or 1.52.0 for Bottlerocket.
	Release    string
	CreatedAt  time.Time
	Deprecated bool
	Tags       map[string]string
	Fault      ImageFault
}

// ImageFault is what goes wrong on nodes of an image. The zero value is a good image.
type ImageFault struct {
	NeverJoins  bool
	CrashesPods bool
	// FailsAfter is how long a node stays Ready.
	FailsAfter time.Duration
}

// ParseImageFault reads never-joins, crashes-pods, fails-after=DURATION, or nothing for no fault.
func ParseImageFault(s string) (ImageFault, error) {
	switch s {
	case "":
		return ImageFault{}, nil
	case "never-joins":
		return ImageFault{NeverJoins: true}, nil
	case "crashes-pods":
		return ImageFault{CrashesPods: true}, nil
	}
	if text, ok := strings.CutPrefix(s, "fails-after="); ok {
		if d, err := time.ParseDuration(text); err == nil && d > 0 {
			return ImageFault{FailsAfter: d}, nil
		}
	}
	return ImageFault{}, fmt.Errorf("%q is not an image fault; use never-joins, crashes-pods or fails-after=30s", s)
}

// AddImage registers an image without touching any @latest. By default it is the
// account's own, made now: AL2023 standard on amd64, for the cluster's version.
func (c *Cloud) AddImage(img Image) Image {
	defer c.lock()()
	img.ID = cmp.Or(img.ID, c.newID("ami"))
	img.Name = cmp.Or(img.Name, "custom-"+img.ID)
	img.Owner = cmp.Or(img.Owner, c.account)
	img.Family = cmp.Or(img.Family, AL2023)
	img.Arch = cmp.Or(img.Arch, "amd64")
	img.Variant = cmp.Or(img.Variant, "standard")
	img.Kubernetes = cmp.Or(img.Kubernetes, c.cfg.Version)
	if img.CreatedAt.IsZero() {
		img.CreatedAt = c.now
	}
	stored := img
	stored.Tags = maps.Clone(img.Tags)
	c.images[img.ID] = &stored
	return img
}

// DeleteImage deregisters an image. Its instances run on.
func (c *Cloud) DeleteImage(id string) {
	defer c.lock()()
	delete(c.images, id)
}

// Images lists every image, sorted by name.
func (c *Cloud) Images() []Image {
	defer c.lock()()
	list := each(sortedValues(c.images), func(img *Image) Image { return *img })
	slices.SortFunc(list, func(a, b Image) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// SetParameter writes an SSM parameter, or deletes it if the value is empty.
func (c *Cloud) SetParameter(name, value string) {
	defer c.lock()()
	if value == "" {
		delete(c.params, name)
		return
	}
	c.params[name] = value
}

// disks are the volumes that the image brings, root first.
func (img *Image) disks() []Disk {
	switch img.Family {
	case Bottlerocket:
		return []Disk{{Device: "/dev/xvda", SizeGiB: 2, Type: "gp2"}, {Device: "/dev/xvdb", SizeGiB: 20, Type: "gp2"}}
	case Windows:
		return []Disk{{Device: "/dev/sda1", SizeGiB: 50, Type: "gp2"}}
	default:
		return []Disk{{Device: "/dev/xvda", SizeGiB: 20, Type: "gp3"}}
	}
}

// ec2Arch is EC2's spelling of an architecture.
func ec2Arch(arch string) string {
	if arch == "amd64" {
		return "x86_64"
	}
	return arch
}
