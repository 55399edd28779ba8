package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// MaxSkew is how many minor versions a kubelet may be behind its control plane, by Kubernetes' version skew policy.
const MaxSkew = 3

// lastAL2Minor is the last Kubernetes minor version for which AWS publishes Amazon Linux 2 images.
const lastAL2Minor = 32

// ImageChoice is all that decides which images a class takes.
type ImageChoice struct {
	Class *v1.EC2NodeClassSpec
	// ControlPlane is its minor version, such as 1.37.
	ControlPlane string
	Candidates   []Image
	// Previous is what the class took last time. It stands in where AWS now offers nothing.
	Previous []v1.AMI
	// Unchanged means that the class has not been edited since.
	Unchanged bool
	// IsStable reports whether a pool's stable revision has the image. It may be nil.
	IsStable func(imageID string) bool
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
	maxVersion, err := NodeVersion(c.Class, c.ControlPlane)
	if err != nil {
		return nil, nil, err
	}
	compatible := sliceutil.Filter(c.Candidates, func(i Image) bool { return c.whyIncompatible(i, maxVersion) == "" })
	if len(compatible) == 0 && c.Class.Alias() == "" {
		return nil, nil, c.noImageError(maxVersion)
	}
	slices.SortFunc(compatible, func(a, b Image) int {
		version := func(i Image) int { return minorNumber(cmp.Or(i.minor(), maxVersion)) }
		return cmp.Or(cmp.Compare(version(b), version(a)), b.Created.Compare(a.Created), cmp.Compare(b.Name, a.Name), cmp.Compare(a.ID, b.ID))
	})

	var (
		chosen   []v1.AMI
		warnings []string
	)
	for _, hw := range allHardware() {
		ami, warning, err := c.chooseFor(hw, imagesFor(compatible, hw), c.previousFor(hw, maxVersion))
		if err != nil {
			return nil, nil, err
		}
		if ami != nil {
			chosen = append(chosen, *ami)
			warnings = append(warnings, cmp.Or(c.versionWarning(ami, maxVersion), warning))
		}
	}
	if len(chosen) == 0 {
		return nil, nil, c.noImageError(maxVersion)
	}
	slices.Sort(warnings)
	return chosen, slices.DeleteFunc(slices.Compact(warnings), func(w string) bool { return w == "" }), nil
}

// imagesFor returns the images built for the hardware. If there is none, any of the user's own images of that
// architecture will do, since its drivers may come from a DaemonSet.
func imagesFor(images []Image, hw Hardware) []Image {
	built := sliceutil.Filter(images, func(i Image) bool { return i.builtFor(hw) })
	if len(built) > 0 {
		return built
	}
	return sliceutil.Filter(images, func(i Image) bool { return i.Serves == nil && i.Architecture == hw.Architecture })
}

// chooseFor picks among images that are sorted best first, and may return a warning. Deprecated ones rank last, unless they are pinned.
func (c ImageChoice) chooseFor(hw Hardware, images []Image, previous *v1.AMI) (*v1.AMI, string, error) {
	deprecated := func(i Image) bool { return i.DeprecatedBy(c.Now) && !i.pinned() }
	current := slices.DeleteFunc(slices.Clone(images), deprecated)
	if len(current) == 0 && len(images) > 0 {
		return c.chooseDeprecated(hw, images, previous)
	}
	// If the image that a pool is stable on is deprecated, its nodes are not replaced to go back to an older one.
	// A rollout that is still on its way to that image does turn around.
	previousIsDeprecated := previous != nil && slices.ContainsFunc(images, func(i Image) bool { return i.ID == previous.ID && deprecated(i) })
	keepPrevious := previousIsDeprecated && c.IsStable != nil && c.IsStable(previous.ID)
	if keepPrevious {
		current = slices.DeleteFunc(slices.Clone(images), func(i Image) bool { return deprecated(i) && i.ID != previous.ID })
	}
	ami, warning := c.chooseCurrent(hw, current, previous)
	if keepPrevious && ami.ID == previous.ID {
		warning = cmp.Or(warning, fmt.Sprintf("%s is deprecated, and nodes stay on it until a newer image matches; to go back now, select an older one", displayName(ami)))
	}
	return ami, warning, nil
}

// chooseDeprecated picks among images that are all deprecated. A class may start on one or stay on its own, but is never moved to one.
func (c ImageChoice) chooseDeprecated(hw Hardware, images []Image, previous *v1.AMI) (*v1.AMI, string, error) {
	chosen := previous
	last := slices.IndexFunc(c.Previous, func(ami v1.AMI) bool { return hardwareOf(ami) == hw })
	if last < 0 {
		chosen = images[0].ami(hw)
	} else if same := slices.IndexFunc(images, func(i Image) bool { return i.ID == c.Previous[last].ID }); same >= 0 {
		chosen = images[same].ami(hw)
	}
	if chosen == nil {
		return nil, "", Problemf(ReasonImagesIncompatible,
			"spec.amiSelectorTerms: image %s (%s) is deprecated, and no other matches; select another, or name it by its id", images[0].ID, images[0].Name)
	}
	return chosen, fmt.Sprintf("spec.amiSelectorTerms match only deprecated images, so nodes stay on %s; select an image that is still supported", displayName(chosen)), nil
}

func hardwareOf(ami v1.AMI) Hardware { return Hardware{ami.Architecture, ami.Variant} }

// chooseCurrent takes the best image that is as old as minImageAge, and may return a warning.
func (c ImageChoice) chooseCurrent(hw Hardware, images []Image, previous *v1.AMI) (*v1.AMI, string) {
	if previous != nil && c.noLongerListed(previous, images) {
		return previous, fmt.Sprintf("AWS no longer lists %s for %s; nodes stay on it until that term matches another image or is removed", displayName(previous), previous.SelectedBy)
	}
	if len(images) == 0 {
		return nil, ""
	}
	minAge := c.Class.MinImageAge.Or(0)
	firstAllowed := slices.IndexFunc(images, func(i Image) bool {
		inUse := previous != nil && i.ID == previous.ID
		return minAge == 0 || i.pinned() || inUse || c.Now.Sub(i.Created) >= minAge
	})
	best := images[0].ami(hw)
	allowedBy := images[0].Created.Add(minAge).UTC().Truncate(time.Hour).Add(time.Hour)
	held := fmt.Sprintf("spec.minImageAge holds back %s until %s", displayName(best), allowedBy.Format("2006-01-02 15:04 MST"))
	switch {
	case firstAllowed == 0:
		return best, ""
	case firstAllowed > 0:
		return images[firstAllowed].ami(hw), held
	case previous != nil:
		return previous, held
	}
	oldest := images[len(images)-1].ami(hw)
	return oldest, fmt.Sprintf("no image is as old as spec.minImageAge, so nodes start on the oldest, %s", displayName(oldest))
}

// noLongerListed reports whether nodes would leave their image only because AWS has answered with nothing for its term.
// They would then go to no image, to an alias's older minor version, or to what another term selects.
func (c ImageChoice) noLongerListed(previous *v1.AMI, images []Image) bool {
	if len(images) == 0 {
		return true
	}
	aliasFellBack := images[0].Minor != "" && minorNumber(images[0].Minor) < minorNumber(previous.KubeletVersion)
	termMatches := slices.ContainsFunc(c.Candidates, func(i Image) bool { return describeTerm(i.Term) == previous.SelectedBy })
	termWentEmpty := c.Unchanged && !termMatches
	return aliasFellBack || termWentEmpty
}

// previousFor returns the last choice for the hardware, if the class could still make it.
func (c ImageChoice) previousFor(hw Hardware, maxVersion string) *v1.AMI {
	for _, ami := range c.Previous {
		declared := slices.ContainsFunc(c.Class.AMISelectorTerms, func(t v1.AMISelectorTerm) bool { return describeTerm(t) == ami.SelectedBy })
		if declared && hardwareOf(ami) == hw && minorNumber(ami.KubeletVersion) <= minorNumber(maxVersion) {
			return &ami
		}
	}
	return nil
}

func (c ImageChoice) versionWarning(ami *v1.AMI, maxVersion string) string {
	switch {
	case ami.KubeletVersion == "":
		return ""
	case minorNumber(c.ControlPlane)-minorNumber(ami.KubeletVersion) > MaxSkew:
		return fmt.Sprintf("the kubelet of %s is %s, more than %d minor versions behind the control plane's %s, which Kubernetes does not support; move to a newer image",
			displayName(ami), ami.KubeletVersion, MaxSkew, c.ControlPlane)
	case c.Class.Alias() != "" && !slices.ContainsFunc(c.Candidates, func(i Image) bool { return i.Minor == maxVersion }):
		return fmt.Sprintf("%s has no image for Kubernetes %s, so nodes stay on %s; choose a release that has one", c.Class.Alias(), maxVersion, ami.KubeletVersion)
	}
	return ""
}

// whyIncompatible says why an image cannot serve the class, or "".
func (c ImageChoice) whyIncompatible(i Image, maxVersion string) string {
	family := c.Class.Family()
	switch {
	case minorNumber(i.minor()) > minorNumber(c.ControlPlane):
		return fmt.Sprintf("is for Kubernetes %s, newer than the control plane's %s; upgrade the control plane first, or select an older image", i.minor(), c.ControlPlane)
	case minorNumber(i.minor()) > minorNumber(maxVersion):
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

func (c ImageChoice) noImageError(maxVersion string) error {
	if len(c.Candidates) > 0 {
		newest := slices.MaxFunc(c.Candidates, func(a, b Image) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
		return Problemf(ReasonImagesIncompatible, "spec.amiSelectorTerms: image %s (%s) %s", newest.ID, newest.Name, c.whyIncompatible(newest, maxVersion))
	}
	alias := c.Class.Alias()
	switch {
	case alias == "":
		return Problemf(ReasonImagesNotFound, "spec.amiSelectorTerms match no available image in this region; check the IDs, names, owners, tags and parameters")
	case alias.Family() == v1.FamilyAL2 && minorNumber(maxVersion) > lastAL2Minor:
		return Problemf(ReasonImagesNotFound, "spec.amiSelectorTerms: AL2 images end at Kubernetes 1.32, and nodes need %s; use al2023@latest", maxVersion)
	}
	return Problemf(ReasonImagesNotFound, "spec.amiSelectorTerms: AWS has no %s for Kubernetes %s in this region; choose another release", alias, maxVersion)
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
