package v1

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
)

// GetProviderConfigReference implements resource.TypedProviderConfigUsage.
func (u *ProviderConfigUsage) GetProviderConfigReference() xpv2.ProviderConfigReference {
	return u.ProviderConfigReference
}

// SetProviderConfigReference implements resource.TypedProviderConfigUsage.
func (u *ProviderConfigUsage) SetProviderConfigReference(ref xpv2.ProviderConfigReference) {
	u.ProviderConfigReference = ref
}

// GetResourceReference implements resource.ProviderConfigUsage.
func (u *ProviderConfigUsage) GetResourceReference() xpv2.TypedReference { return u.ResourceReference }

// SetResourceReference implements resource.ProviderConfigUsage.
func (u *ProviderConfigUsage) SetResourceReference(ref xpv2.TypedReference) {
	u.ResourceReference = ref
}

// GetItems implements resource.ProviderConfigUsageList.
func (l *ProviderConfigUsageList) GetItems() []resource.ProviderConfigUsage {
	items := make([]resource.ProviderConfigUsage, len(l.Items))
	for i := range l.Items {
		items[i] = &l.Items[i]
	}
	return items
}
