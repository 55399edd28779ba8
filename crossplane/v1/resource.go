package v1

import (
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	tenon "github.com/tenon-sh/tenon/api/v1"
)

// Resource is what the three managed resources have in common.
type Resource struct {
	Spec ResourceSpec `json:"spec"`
	// +optional
	Status ResourceStatus `json:"status,omitzero"`
}

// ResourceSpec declares an object in a target cluster.
type ResourceSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider is raw JSON, because a typed copy would write zero values and normalized quantities
	// back into the user's spec. The generator crossplane/internal/derive gives it its schema.

	// The spec of the object in the target cluster.
	// +optional
	ForProvider runtime.RawExtension `json:"forProvider,omitzero"`
}

// ResourceStatus is what the provider observes.
type ResourceStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`
	// +optional
	AtProvider Observation `json:"atProvider,omitzero"`
}

// Observation is the state of the object in the target cluster.
type Observation struct {
	// The nodes of a pool or class.
	// +optional
	Counts *tenon.NodeCounts `json:"counts,omitempty"`
	// The name of a pool's class in the target cluster.
	// +optional
	NodeClass string `json:"nodeClass,omitempty"`
	// What a pool's nodes cost together, in dollars an hour.
	// +optional
	CostPerHour string `json:"costPerHour,omitempty"`
	// How far a pool's rollout has got.
	// +optional
	Rollout *RolloutObservation `json:"rollout,omitempty"`
	// Settings of a pool or class that are valid but probably a mistake.
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// RolloutObservation sums up a pool's rollout.
type RolloutObservation struct {
	// +optional
	Phase string `json:"phase,omitempty"`
	// What happens next, or what is waited for.
	// +optional
	NextStep string `json:"nextStep,omitempty"`
	// The revision that the declaration resolves to.
	// +optional
	TargetRevision string `json:"targetRevision,omitempty"`
	// The revision that a rollback returns to.
	// +optional
	StableRevision string `json:"stableRevision,omitempty"`
	// The current wave, from 1.
	// +optional
	Wave int32 `json:"wave,omitempty"`
	// How many waves are planned.
	// +optional
	Waves int32 `json:"waves,omitempty"`
	// When the rollout is expected to end.
	// +optional
	EstimatedEnd *metav1.Time `json:"estimatedEnd,omitempty"`
}

// Parameters returns a copy of forProvider, which is empty if it is not set.
func (r *Resource) Parameters() (map[string]any, error) {
	parameters := map[string]any{}
	return parameters, r.decode(&parameters)
}

func (r *Resource) decode(into any) error {
	if len(r.Spec.ForProvider.Raw) == 0 {
		return nil
	}
	if err := json.Unmarshal(r.Spec.ForProvider.Raw, into); err != nil {
		return fmt.Errorf("read spec.forProvider: %w", err)
	}
	return nil
}

// SetParameters replaces forProvider with anything that encodes as a JSON object.
func (r *Resource) SetParameters(parameters any) (err error) {
	r.Spec.ForProvider.Raw, err = json.Marshal(parameters)
	return err
}

// GetResource returns the spec and status of a managed resource of any kind.
func (r *Resource) GetResource() *Resource { return r }

// GetCondition implements resource.Managed.
func (r *Resource) GetCondition(t xpv2.ConditionType) xpv2.Condition { return r.Status.GetCondition(t) }

// SetConditions implements resource.Managed.
func (r *Resource) SetConditions(c ...xpv2.Condition) { r.Status.SetConditions(c...) }

// GetManagementPolicies implements resource.Managed.
func (r *Resource) GetManagementPolicies() xpv2.ManagementPolicies { return r.Spec.ManagementPolicies }

// SetManagementPolicies implements resource.Managed.
func (r *Resource) SetManagementPolicies(p xpv2.ManagementPolicies) { r.Spec.ManagementPolicies = p }

// GetProviderConfigReference implements resource.ModernManaged.
func (r *Resource) GetProviderConfigReference() *xpv2.ProviderConfigReference {
	return r.Spec.ProviderConfigReference
}

// SetProviderConfigReference implements resource.ModernManaged.
func (r *Resource) SetProviderConfigReference(ref *xpv2.ProviderConfigReference) {
	r.Spec.ProviderConfigReference = ref
}

// GetWriteConnectionSecretToReference implements resource.ModernManaged.
func (r *Resource) GetWriteConnectionSecretToReference() *xpv2.LocalSecretReference {
	return r.Spec.WriteConnectionSecretToReference
}

// SetWriteConnectionSecretToReference implements resource.ModernManaged.
func (r *Resource) SetWriteConnectionSecretToReference(ref *xpv2.LocalSecretReference) {
	r.Spec.WriteConnectionSecretToReference = ref
}

// GetLastHandledReconcileAt returns the last request to reconcile that was served.
func (r *Resource) GetLastHandledReconcileAt() string { return r.Status.LastHandledReconcileAt }

// SetLastHandledReconcileAt records that a request to reconcile was served.
func (r *Resource) SetLastHandledReconcileAt(token string) { r.Status.LastHandledReconcileAt = token }
