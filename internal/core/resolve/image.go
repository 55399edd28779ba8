package resolve

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Image is an image that a term has selected.
type Image struct {
	ID, Name, Owner string
	Architecture    string
	Windows         bool
	Created         time.Time
	// Deprecated is when its owner has withdrawn it, or will. It is zero if no date is set.
	Deprecated     time.Time
	RootDeviceName string
	RootVolumeGiB  int64
	Term           v1.AMISelectorTerm
	// Serves and Minor are known for the images of an alias. For others they follow from the name.
	Serves []Hardware
	Minor  string
}

// Series returns the start of the name that all releases of an EKS-optimized image share, or "".
func (i Image) Series() string { return parseImageName(i.Name).series }

func (i Image) minor() string { return cmp.Or(i.Minor, parseImageName(i.Name).minor) }

// pinned reports whether the user asked for this very image.
func (i Image) pinned() bool {
	pinnedAlias := i.Term.Alias != "" && i.Term.Alias.Release() != v1.LatestRelease
	return i.Term.ID != "" || pinnedAlias
}

// DeprecatedBy reports whether the image's date of deprecation has come.
func (i Image) DeprecatedBy(now time.Time) bool {
	return !i.Deprecated.IsZero() && !i.Deprecated.After(now)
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

func (i Image) ami(hw Hardware) *v1.AMI {
	return &v1.AMI{
		ID: i.ID, Name: i.Name, Architecture: hw.Architecture, Variant: hw.Variant,
		Release: parseImageName(i.Name).release, KubeletVersion: i.minor(), SelectedBy: describeTerm(i.Term),
		RootDeviceName: i.RootDeviceName, RootVolumeGiB: i.RootVolumeGiB,
	}
}

func displayName(ami *v1.AMI) string { return cmp.Or(ami.Release, ami.Name, ami.ID) }

// describeTerm returns the term as text. That is stored as an image's SelectedBy and compared later, so its form must not change.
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
