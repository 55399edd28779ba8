package v1

import "strings"

// SubnetSelectorTerm selects subnets by ID or by tags.
// +kubebuilder:validation:XValidation:rule="has(self.id) != has(self.tags)",message="set exactly one of id and tags"
type SubnetSelectorTerm struct {
	// Tags that a subnet must all have. The value * matches any value.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && self[k] != '')",message="a tag needs a key and a value; use * for any value"
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
	// The ID of a subnet.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^subnet-[0-9a-z]+$`
	// +optional
	ID string `json:"id,omitempty"`
}

// SecurityGroupSelectorTerm selects security groups by ID, by name or by tags.
// +kubebuilder:validation:XValidation:rule="[has(self.id), has(self.name), has(self.tags)].exists_one(set, set)",message="set exactly one of id, name and tags"
type SecurityGroupSelectorTerm struct {
	// Tags that a group must all have. The value * matches any value.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && self[k] != '')",message="a tag needs a key and a value; use * for any value"
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
	// The ID of a security group.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^sg-[0-9a-z]+$`
	// +optional
	ID string `json:"id,omitempty"`
	// The name of a security group, in which * matches any text.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Name string `json:"name,omitempty"`
}

// AMISelectorTerm selects images by alias, by ID, by SSM parameter, or by name and tags.
// +kubebuilder:validation:XValidation:rule="[has(self.alias), has(self.id), has(self.ssmParameter), has(self.name) || has(self.tags)].exists_one(set, set)",message="set exactly one of alias, id and ssmParameter, or else name, tags or both"
// +kubebuilder:validation:XValidation:rule="!has(self.owner) || has(self.name) || has(self.tags)",message="owner only narrows a search by name or tags; remove it",fieldPath=".owner"
type AMISelectorTerm struct {
	// A family of EKS-optimized images and a release of it, such as al2023@latest, al2023@v20250821
	// or bottlerocket@v1.46.0. The families are al2023, al2, bottlerocket, windows2019, windows2022 and windows2025.
	// +optional
	Alias AMIAlias `json:"alias,omitempty"`
	// The ID of an image.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^ami-[0-9a-z]+$`
	// +optional
	ID string `json:"id,omitempty"`
	// The name of an image, in which * matches any text.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Name string `json:"name,omitempty"`
	// The image's owner: an account ID, self, amazon or aws-marketplace. With name, unset means self and amazon.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{12}|self|amazon|aws-marketplace)$`
	// +optional
	Owner string `json:"owner,omitempty"`
	// Tags that an image must all have. The value * matches any value.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && self[k] != '')",message="a tag needs a key and a value; use * for any value"
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
	// The name or ARN of an SSM parameter that holds an image's ID.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	SSMParameter string `json:"ssmParameter,omitempty"`
}

// CapacityReservationSelectorTerm selects on-demand capacity reservations.
// +kubebuilder:validation:XValidation:rule="has(self.id) != (has(self.tags) || has(self.instanceMatchCriteria))",message="set id, or else tags, instanceMatchCriteria or both"
type CapacityReservationSelectorTerm struct {
	// The ID of a reservation.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^cr-[0-9a-z]+$`
	// +optional
	ID string `json:"id,omitempty"`
	// Tags that a reservation must all have. The value * matches any value.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && self[k] != '')",message="a tag needs a key and a value; use * for any value"
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
	// The account that owns the reservation.
	// +kubebuilder:validation:Pattern=`^[0-9]{12}$`
	// +optional
	OwnerID string `json:"ownerID,omitempty"`
	// Whether the reservation is open or targeted.
	// +kubebuilder:validation:Enum=open;targeted
	// +optional
	InstanceMatchCriteria string `json:"instanceMatchCriteria,omitempty"`
}

// PlacementGroupSelector names a placement group.
// +kubebuilder:validation:XValidation:rule="has(self.id) != has(self.name)",message="set exactly one of id and name"
type PlacementGroupSelector struct {
	// The group's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Name string `json:"name,omitempty"`
	// The group's ID.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^pg-[0-9a-z]+$`
	// +optional
	ID string `json:"id,omitempty"`
}

// LaunchTemplateReference names a version of a launch template.
// +kubebuilder:validation:XValidation:rule="has(self.id) != has(self.name)",message="set exactly one of id and name"
type LaunchTemplateReference struct {
	// The template's name.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9().\-/_]{3,128}$`
	// +optional
	Name string `json:"name,omitempty"`
	// The template's ID.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^lt-[0-9a-z]+$`
	// +optional
	ID string `json:"id,omitempty"`
	// A version number, $Latest or $Default. Unset means $Default. Nodes drift when $Latest or $Default moves to
	// another version.
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]{0,8}|\$Latest|\$Default)$`
	// +optional
	Version string `json:"version,omitempty"`
}

// MinorVersion is a Kubernetes minor version, such as 1.33.
// +kubebuilder:validation:MaxLength=5
// +kubebuilder:validation:Pattern=`^1\.[1-9][0-9]{1,2}$`
type MinorVersion string

// AMIFamily says how an image joins a cluster.
// +kubebuilder:validation:Enum=AL2023;AL2;Bottlerocket;Windows2019;Windows2022;Windows2025;Custom
// +kubebuilder:validation:MaxLength=16
type AMIFamily string

// The image families.
const (
	FamilyAL2023       AMIFamily = "AL2023"
	FamilyAL2          AMIFamily = "AL2"
	FamilyBottlerocket AMIFamily = "Bottlerocket"
	FamilyWindows2019  AMIFamily = "Windows2019"
	FamilyWindows2022  AMIFamily = "Windows2022"
	FamilyWindows2025  AMIFamily = "Windows2025"
	FamilyCustom       AMIFamily = "Custom"
)

// Windows reports whether the family is a release of Windows Server.
func (f AMIFamily) Windows() bool { return strings.HasPrefix(string(f), "Windows") }

// AMIAlias is a family of EKS-optimized images and a release of it, such as al2023@latest.
// +kubebuilder:validation:MaxLength=30
// +kubebuilder:validation:XValidation:rule="self.matches('^((al2|al2023)@(latest|v[0-9]{8})|bottlerocket@(latest|v?[0-9]+[.][0-9]+[.][0-9]+)|windows(2019|2022|2025)@latest)$')",message="use al2023@latest, al2023@v20250821, the same for al2, bottlerocket@latest, bottlerocket@v1.46.0, or windows2019, windows2022 or windows2025 with @latest"
type AMIAlias string

// LatestRelease is the release of an alias that follows what AWS publishes.
const LatestRelease = "latest"

// Family returns the family that the alias names, or Custom if it names none.
func (a AMIAlias) Family() AMIFamily {
	name, _, _ := strings.Cut(string(a), "@")
	for _, family := range []AMIFamily{FamilyAL2023, FamilyAL2, FamilyBottlerocket, FamilyWindows2019, FamilyWindows2022, FamilyWindows2025} {
		if strings.EqualFold(name, string(family)) {
			return family
		}
	}
	return FamilyCustom
}

// Release returns what follows the @.
func (a AMIAlias) Release() string {
	_, release, _ := strings.Cut(string(a), "@")
	return release
}
