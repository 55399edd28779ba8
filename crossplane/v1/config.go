package v1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// ConditionController is true of a config whose embedded controller leads or stands by.
const ConditionController xpv2.ConditionType = "Controller"

// Source says where credentials come from.
type Source string

// The sources.
const (
	SourceInjectedIdentity Source = "InjectedIdentity"
	SourceSecret           Source = "Secret"
	SourceEKS              Source = "EKS"
)

// Config is what the two kinds of config have in common.
type Config struct {
	Spec ConfigSpec `json:"spec"`
	// +optional
	Status xpv2.ProviderConfigStatus `json:"status,omitzero"`
}

// ConfigSpec says how to reach a target cluster and its AWS account.
// +kubebuilder:validation:XValidation:rule="has(self.aws) || (self.cluster.source != 'EKS' && !(has(self.runController) && self.runController))",message="set aws, which the source EKS and runController need"
type ConfigSpec struct {
	Cluster Cluster `json:"cluster"`
	// +optional
	AWS *AWS `json:"aws,omitempty"`
	// Runs Tenon's controller for the cluster inside the provider, for as long as this config exists.
	// +optional
	RunController *bool `json:"runController,omitempty"`
}

// Cluster names a target cluster.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set secretRef if, and only if, source is Secret"
// +kubebuilder:validation:XValidation:rule="self.source != 'EKS' || has(self.name)",message="set name to the EKS cluster's name"
type Cluster struct {
	// How to connect. InjectedIdentity uses the cluster that the provider runs in, and is allowed only in a
	// ClusterProviderConfig. Secret uses the kubeconfig in secretRef. EKS looks up name and signs in with the AWS
	// credentials.
	// +kubebuilder:validation:Enum=InjectedIdentity;Secret;EKS
	Source Source `json:"source"`
	// The EKS cluster's name. The first controller to run in a cluster needs it too.
	// +kubebuilder:validation:MinLength=1
	// +optional
	Name string `json:"name,omitempty"`
	// A Secret that holds a kubeconfig. The kubeconfig must embed its credentials: it may not run commands or name
	// files.
	// +optional
	SecretRef *SecretKeyReference `json:"secretRef,omitempty"`
}

// AWS names an account and region.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set secretRef if, and only if, source is Secret"
type AWS struct {
	// +kubebuilder:validation:Pattern=`^[a-z]+(-[a-z]+)+-[0-9]+$`
	Region string `json:"region"`
	// Where AWS credentials come from. InjectedIdentity uses the provider's own, such as its pod identity, and is
	// allowed only in a ClusterProviderConfig. Secret uses secretRef.
	// +kubebuilder:validation:Enum=InjectedIdentity;Secret
	Source Source `json:"source"`
	// A Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, if needed, AWS_SESSION_TOKEN.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
	// Roles to assume in turn, each with the credentials of the one before.
	// +optional
	AssumeRoles []AssumeRole `json:"assumeRoles,omitempty"`
}

// AssumeRole is an IAM role to assume.
type AssumeRole struct {
	// +kubebuilder:validation:Pattern=`^arn:`
	RoleARN string `json:"roleARN"`
	// +optional
	ExternalID string `json:"externalID,omitempty"`
}

// SecretReference names a Secret.
type SecretReference struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Required in a ClusterProviderConfig. A ProviderConfig reads its own namespace only.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// SecretKeyReference names a value in a Secret.
type SecretKeyReference struct {
	SecretReference `json:",inline"`
	// +kubebuilder:default=kubeconfig
	// +optional
	Key string `json:"key,omitempty"`
}

// GetConfig returns the spec and status of a config of either kind.
func (c *Config) GetConfig() *Config { return c }

// GetCondition implements resource.ProviderConfig.
func (c *Config) GetCondition(t xpv2.ConditionType) xpv2.Condition { return c.Status.GetCondition(t) }

// SetConditions implements resource.ProviderConfig.
func (c *Config) SetConditions(conditions ...xpv2.Condition) { c.Status.SetConditions(conditions...) }

// GetUsers implements resource.ProviderConfig.
func (c *Config) GetUsers() int64 { return c.Status.Users }

// SetUsers implements resource.ProviderConfig.
func (c *Config) SetUsers(users int64) { c.Status.Users = users }
