package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// MaxSkew is how many minor versions a kubelet may be behind its control plane.
const MaxSkew = 3

// Image is an image that a term has selected.
type Image struct {
	ID, Name, Owner string
	Architecture    string
	Windows         bool
	Created         time.Time
	RootDeviceName  string
	RootVolumeGiB   int64
	Term            v1.AMISelectorTerm
	// Serves and Minor are known for the images of an alias. For others they follow from the name.
	Serves []Hardware
	Minor  string
}

// Series returns the start of the name that all releases of an EKS-optimized image share, or "".
func (i Image) Series() string { return parseImageName(i.Name).series }

func (i Image) minor() string { return cmp.Or(i.Minor, parseImageName(i.Name).minor) }

// pinned reports whether the user asked for this very image.
func (i Image) pinned() bool {
	return i.Term.ID != "" || i.Term.Alias != "" && i.Term.Alias.Release() != v1.LatestRelease
}

// builtFor reports whether the image was made for the hardware, going by AWS's habits of naming.
func (i Image) builtFor(hw Hardware) bool {
	if i.Serves != nil {
		return slices.Contains(i.Serves, hw)
	}
	name := strings.ToLower(i.Name)
	nvidia, neuron := strings.Contains(name, "nvidia"), strings.Contains(name, "neuron")
	gpu := strings.Contains(name, "gpu") && !nvidia && !neuron
	switch {
	case i.Architecture != hw.Architecture:
		return false
	case hw.Variant == v1.VariantNVIDIA:
		return nvidia || gpu
	case hw.Variant == v1.VariantNeuron:
		return neuron || gpu
	}
	return !nvidia && !neuron && !gpu
}

// ImageChoice is all that decides which images a class takes.
type ImageChoice struct {
	Class *v1.EC2NodeClassSpec
	// ControlPlane is its minor version, such as 1.37.
	ControlPlane string
	Candidates   []Image
	// Previous is what the class took last time. It stands in where AWS now offers nothing.
	Previous []v1.AMI
	Now      time.Time
}

// NodeVersion returns the newest minor version that nodes of a class may run.
func NodeVersion(class *v1.EC2NodeClassSpec, controlPlane string) (string, error) {
	held := string(class.KubernetesVersion)
	if minorNumber(held) > minorNumber(controlPlane) {
		return "", Problemf(ReasonImagesIncompatible,
			"spec.kubernetesVersion: %s is newer than the control plane's %s; upgrade the control plane first, or lower it", held, controlPlane)
	}
	return cmp.Or(held, controlPlane), nil
}

// Choose returns the newest compatible image for each kind of hardware, and warnings.
func (c ImageChoice) Choose() ([]v1.AMI, []string, error) {
	ceiling, err := NodeVersion(c.Class, c.ControlPlane)
	if err != nil {
		return nil, nil, err
	}
	compatible := slices.DeleteFunc(slices.Clone(c.Candidates), func(i Image) bool { return c.unfit(i, ceiling) != "" })
	if len(compatible) == 0 && c.Class.Alias() == "" {
		return nil, nil, c.nothingFits(ceiling)
	}
	slices.SortFunc(compatible, func(a, b Image) int {
		version := func(i Image) int { return minorNumber(cmp.Or(i.minor(), ceiling)) }
		return cmp.Or(cmp.Compare(version(b), version(a)), b.Created.Compare(a.Created), cmp.Compare(b.Name, a.Name), cmp.Compare(a.ID, b.ID))
	})

	var (
		chosen   []v1.AMI
		warnings []string
	)
	for _, hw := range allHardware() {
		if ami, warning := c.chooseFor(hw, serving(compatible, hw), c.previous(hw, ceiling)); ami != nil {
			chosen = append(chosen, *ami)
			warnings = append(warnings, cmp.Or(c.versionWarning(ami, ceiling), warning))
		}
	}
	if len(chosen) == 0 {
		return nil, nil, c.nothingFits(ceiling)
	}
	slices.Sort(warnings)
	return chosen, slices.DeleteFunc(slices.Compact(warnings), func(w string) bool { return w == "" }), nil
}

// serving returns the images built for the hardware. Without one, any of the user's own images of that
// architecture will do, since its drivers may come from a DaemonSet.
func serving(images []Image, hw Hardware) []Image {
	built := slices.DeleteFunc(slices.Clone(images), func(i Image) bool { return !i.builtFor(hw) })
	if len(built) > 0 {
		return built
	}
	return slices.DeleteFunc(slices.Clone(images), func(i Image) bool { return i.Serves != nil || i.Architecture != hw.Architecture })
}

// chooseFor picks among images that are sorted best first.
func (c ImageChoice) chooseFor(hw Hardware, images []Image, previous *v1.AMI) (*v1.AMI, string) {
	// An alias that falls back to an older minor version has only lost sight of the one that it had.
	if previous != nil && (len(images) == 0 || images[0].Minor != "" && minorNumber(images[0].Minor) < minorNumber(previous.KubeletVersion)) {
		return previous, fmt.Sprintf("AWS no longer lists %s for %s; nodes stay on it until another image is selected", title(previous), previous.SelectedBy)
	}
	if len(images) == 0 {
		return nil, ""
	}
	minAge := c.Class.MinImageAge.Or(0)
	ripe := slices.IndexFunc(images, func(i Image) bool {
		return minAge == 0 || i.pinned() || c.Now.Sub(i.Created) >= minAge || previous != nil && i.ID == previous.ID
	})
	best := images[0].ami(hw)
	held := fmt.Sprintf("spec.minImageAge holds back %s until %s", title(best), images[0].Created.Add(minAge).UTC().Truncate(time.Hour).Add(time.Hour).Format("2006-01-02 15:04 MST"))
	switch {
	case ripe == 0:
		return best, ""
	case ripe > 0:
		return images[ripe].ami(hw), held
	case previous != nil:
		return previous, held
	}
	oldest := images[len(images)-1].ami(hw)
	return oldest, fmt.Sprintf("no image is as old as spec.minImageAge, so nodes start on the oldest, %s", title(oldest))
}

// previous returns the last choice for the hardware, if the class could still make it.
func (c ImageChoice) previous(hw Hardware, ceiling string) *v1.AMI {
	for _, ami := range c.Previous {
		declared := slices.ContainsFunc(c.Class.AMISelectorTerms, func(t v1.AMISelectorTerm) bool { return describeTerm(t) == ami.SelectedBy })
		if declared && (Hardware{ami.Architecture, ami.Variant}) == hw && minorNumber(ami.KubeletVersion) <= minorNumber(ceiling) {
			return &ami
		}
	}
	return nil
}

func (c ImageChoice) versionWarning(ami *v1.AMI, ceiling string) string {
	switch {
	case ami.KubeletVersion == "":
	case minorNumber(c.ControlPlane)-minorNumber(ami.KubeletVersion) > MaxSkew:
		return fmt.Sprintf("the kubelet of %s is %s, more than %d minor versions behind the control plane's %s, which Kubernetes does not support; move to a newer image",
			title(ami), ami.KubeletVersion, MaxSkew, c.ControlPlane)
	case c.Class.Alias() != "" && !slices.ContainsFunc(c.Candidates, func(i Image) bool { return i.Minor == ceiling }):
		return fmt.Sprintf("%s has no image for Kubernetes %s, so nodes stay on %s; choose a release that has one", c.Class.Alias(), ceiling, ami.KubeletVersion)
	}
	return ""
}

// unfit says why an image cannot serve the class, or "".
func (c ImageChoice) unfit(i Image, ceiling string) string {
	family := c.Class.Family()
	switch {
	case minorNumber(i.minor()) > minorNumber(c.ControlPlane):
		return fmt.Sprintf("is for Kubernetes %s, newer than the control plane's %s; upgrade the control plane first, or select an older image", i.minor(), c.ControlPlane)
	case minorNumber(i.minor()) > minorNumber(ceiling):
		return fmt.Sprintf("is for Kubernetes %s, newer than spec.kubernetesVersion; raise that, or select an older image", i.minor())
	case i.Architecture != amd64 && i.Architecture != arm64:
		return "is for neither x86_64 nor arm64; select another image"
	case family == v1.FamilyCustom || i.Term.Alias != "":
		return ""
	case i.Windows != family.Windows():
		return fmt.Sprintf("runs another operating system than spec.amiFamily %s; change one of them", family)
	}
	if release := v1.AMIAlias(parseImageName(i.Name).release); release != "" && release.Family() != family {
		return fmt.Sprintf("is of the family %s, so it would not read user data for spec.amiFamily %s; change one of them", release.Family(), family)
	}
	return ""
}

func (c ImageChoice) nothingFits(ceiling string) error {
	if len(c.Candidates) > 0 {
		newest := slices.MaxFunc(c.Candidates, func(a, b Image) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
		return Problemf(ReasonImagesIncompatible, "spec.amiSelectorTerms: image %s (%s) %s", newest.ID, newest.Name, c.unfit(newest, ceiling))
	}
	alias := c.Class.Alias()
	switch {
	case alias == "":
		return Problemf(ReasonImagesNotFound, "spec.amiSelectorTerms match no available image in this region; check the IDs, names, owners, tags and parameters")
	case alias.Family() == v1.FamilyAL2 && minorNumber(ceiling) > 32:
		return Problemf(ReasonImagesNotFound, "spec.amiSelectorTerms: AL2 images end at Kubernetes 1.32, and nodes need %s; use al2023@latest", ceiling)
	}
	return Problemf(ReasonImagesNotFound, "spec.amiSelectorTerms: AWS has no %s for Kubernetes %s in this region; choose another release", alias, ceiling)
}

func (i Image) ami(hw Hardware) *v1.AMI {
	return &v1.AMI{
		ID: i.ID, Name: i.Name, Architecture: hw.Architecture, Variant: hw.Variant,
		Release: parseImageName(i.Name).release, KubeletVersion: i.minor(), SelectedBy: describeTerm(i.Term),
		RootDeviceName: i.RootDeviceName, RootVolumeGiB: i.RootVolumeGiB,
	}
}

func title(ami *v1.AMI) string { return cmp.Or(ami.Release, ami.Name, ami.ID) }

func describeTerm(t v1.AMISelectorTerm) string {
	if simple := cmp.Or(string(t.Alias), t.ID, t.SSMParameter); simple != "" {
		return simple
	}
	var parts []string
	for key, value := range t.Tags {
		parts = append(parts, "tag:"+key+"="+value)
	}
	if t.Name != "" {
		parts = append(parts, "name="+t.Name)
	}
	if t.Owner != "" {
		parts = append(parts, "owner="+t.Owner)
	}
	slices.Sort(parts)
	return strings.Join(parts, ",")
}

// OlderMinor returns the minor version that is some steps before another.
func OlderMinor(minor string, steps int) string {
	return "1." + strconv.Itoa(minorNumber(minor)-steps)
}

// minorNumber returns 37 for 1.37, and 0 for a version that is not known.
func minorNumber(minor string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(minor, "1."))
	return n
}
