package awssim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The accounts that publish the stock images.
const (
	eksOwner          = "602401143452"
	bottlerocketOwner = "092701018921"
	windowsOwner      = "801119661308"
)

const (
	// oldestMinor is the oldest Kubernetes that gets images. It is old enough to have AL2 images.
	oldestMinor = 31
	// lastAL2Minor is the last Kubernetes for which EKS publishes AL2 images.
	lastAL2Minor = 32
	// releaseLayout is the time layout of a release's version.
	releaseLayout = "v20060102"
)

// Release is one publication of every family's stock images.
type Release struct {
	// Version pins AL2023 and AL2, as in al2023@v20261101.
	Version string
	// Bottlerocket pins Bottlerocket, such as 1.52.0.
	Bottlerocket string

	day time.Time
}

// Releases lists the releases, oldest first. Every sandbox starts with v20260901
// (deprecated), v20261001 and v20261101, which are Bottlerocket 1.50.0 to 1.52.0,
// for Kubernetes 1.31 up to the cluster's version. The last also serves the next minor.
func (c *Cloud) Releases() []Release {
	defer c.lock()()
	return slices.Clone(c.releases)
}

// PublishImage releases new stock images of every family and makes them @latest.
func (c *Cloud) PublishImage(fault ImageFault) Release {
	defer c.lock()()
	day := c.releases[len(c.releases)-1].day.AddDate(0, 0, 1)
	if c.now.After(day) {
		day = c.now.UTC()
	}
	return c.publish(day, 1, Image{CreatedAt: c.now, Fault: fault})
}

func (c *Cloud) seedImages() {
	first := func(m time.Month) time.Time { return time.Date(2026, m, 1, 0, 0, 0, 0, time.UTC) }
	c.publish(first(time.September), 0, Image{CreatedAt: first(time.September), Deprecated: true})
	c.publish(first(time.October), 0, Image{CreatedAt: first(time.October)})
	c.publish(first(time.November), 1, Image{CreatedAt: first(time.November)})
}

// publish makes a release for every Kubernetes minor version up to the cluster's plus ahead.
func (c *Cloud) publish(day time.Time, ahead int, base Image) Release {
	r := Release{Version: day.Format(releaseLayout), Bottlerocket: fmt.Sprintf("1.%d.0", 50+len(c.releases)), day: day}
	c.releases = append(c.releases, r)
	current, _ := parseMinor(c.cfg.Version)
	for minor := min(oldestMinor, current); minor <= current+ahead; minor++ {
		base.Kubernetes = fmt.Sprintf("1.%d", minor)
		c.publishAL2023(r, base)
		c.publishBottlerocket(r, base)
		c.publishWindows(r, base)
		if minor <= lastAL2Minor {
			c.publishAL2(r, base)
		}
	}
	return r
}

type flavor struct{ arch, variant string }

func (c *Cloud) publishAL2023(r Release, img Image) {
	img.Family, img.Owner, img.Release = AL2023, eksOwner, r.Version
	for _, f := range []flavor{{"amd64", "standard"}, {"amd64", "nvidia"}, {"amd64", "neuron"}, {"arm64", "standard"}, {"arm64", "nvidia"}} {
		img.Name = fmt.Sprintf("amazon-eks-node-al2023-%s-%s-%s-%s", ec2Arch(f.arch), f.variant, img.Kubernetes, r.Version)
		dir := fmt.Sprintf("/aws/service/eks/optimized-ami/%s/amazon-linux-2023/%s/%s/", img.Kubernetes, ec2Arch(f.arch), f.variant)
		c.addStockImage(img, f, dir+"recommended", dir+img.Name)
	}
}

func (c *Cloud) publishAL2(r Release, img Image) {
	img.Family, img.Owner, img.Release = AL2, eksOwner, r.Version
	for suffix, f := range map[string]flavor{"": {"amd64", "standard"}, "-arm64": {"arm64", "standard"}, "-gpu": {"amd64", "gpu"}} {
		img.Name = fmt.Sprintf("amazon-eks%s-node-%s-%s", suffix, img.Kubernetes, r.Version)
		dir := fmt.Sprintf("/aws/service/eks/optimized-ami/%s/amazon-linux-2%s/", img.Kubernetes, suffix)
		c.addStockImage(img, f, dir+"recommended", dir+img.Name)
	}
}

func (c *Cloud) publishBottlerocket(r Release, img Image) {
	img.Family, img.Owner, img.Release = Bottlerocket, bottlerocketOwner, r.Bottlerocket
	for suffix, variant := range map[string]string{"": "standard", "-nvidia": "nvidia", "-fips": "fips"} {
		for arch, cpu := range map[string]string{"amd64": "x86_64", "arm64": "aarch64"} {
			img.Name = fmt.Sprintf("bottlerocket-aws-k8s-%s%s-%s-v%s-%08x", img.Kubernetes, suffix, cpu, r.Bottlerocket, hash(r.Bottlerocket)>>32)
			dir := fmt.Sprintf("/aws/service/bottlerocket/aws-k8s-%s%s/%s/", img.Kubernetes, suffix, ec2Arch(arch))
			c.addStockImage(img, flavor{arch, variant}, dir+"latest", dir+r.Bottlerocket)
		}
	}
}

func (c *Cloud) publishWindows(r Release, img Image) {
	img.Family, img.Owner, img.Release = Windows, windowsOwner, r.Version
	for _, year := range []string{"2019", "2022", "2025"} {
		for _, edition := range []string{"Core", "Full"} {
			line := fmt.Sprintf("Windows_Server-%s-English-%s-EKS_Optimized-%s", year, edition, img.Kubernetes)
			img.Name = line + r.day.Format("-2006.01.02")
			c.addStockImage(img, flavor{"amd64", year}, "/aws/service/ami-windows-latest/"+line)
		}
	}
}

// addStockImage registers an image and points SSM parameters at it.
func (c *Cloud) addStockImage(img Image, f flavor, paths ...string) {
	img.ID = fixedID("ami", img.Name)
	img.Arch = f.arch
	img.Variant = f.variant
	c.images[img.ID] = &img
	for _, path := range paths {
		c.params[path+"/image_id"] = img.ID
	}
}

func parseMinor(version string) (int, error) {
	text, ok := strings.CutPrefix(version, "1.")
	minor, err := strconv.Atoi(text)
	if !ok || err != nil || minor < 0 || minor > 99 {
		return 0, fmt.Errorf("%q is not a Kubernetes minor version such as 1.37", version)
	}
	return minor, nil
}
