// Package provider is Tenon's Terraform provider. Its resources' attributes are derived from the
// CRDs, and it embeds the controller for as long as an operation needs one.
//
// Start with resource_node_pool.go. resource_base.go holds what the three resources share, spec_schema.go
// derives their attributes, resource_plan.go plans them, preview.go warns of a plan's effects, and session.go connects.
package provider

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

//go:generate ../tools/providerdocs/generate

type tenon struct {
	version string
	// kinds holds the schema of each resource, by type.
	kinds map[string]*schema.Kind
}

var _ provider.ProviderWithActions = (*tenon)(nil)

// New returns the function that a plugin server calls for an instance of the provider.
func New(version string) (func() provider.Provider, error) {
	kinds, err := terraform.Kinds()
	if err != nil {
		return nil, err
	}
	return func() provider.Provider { return &tenon{version, kinds} }, nil
}

func (p *tenon) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "tenon"
	resp.Version = p.version
}

func (p *tenon) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = configSchema()
}

// Configure makes no request, because the cluster may be created later in the same run.
func (p *tenon) Configure(_ context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	s := newSession(readConfig(req.Config.Raw, os.Getenv, &resp.Diagnostics))
	resp.ResourceData, resp.DataSourceData, resp.ActionData = s, s, s
}

func (p *tenon) Resources(context.Context) []func() resource.Resource {
	base := func(typeName string) baseResource { return baseResource{kind: p.kinds[typeName], typeName: typeName} }
	return []func() resource.Resource{
		func() resource.Resource { return &poolResource{base(terraform.PoolResource)} },
		func() resource.Resource { return &classResource{base(terraform.ClassResource)} },
		func() resource.Resource { return &settingsResource{base(terraform.SettingsResource)} },
	}
}

func (p *tenon) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource {
			return &imagesDataSource{baseDataSource{typeName: "tenon_images"}, p.kinds[terraform.ClassResource]}
		},
		func() datasource.DataSource {
			return &instanceTypesDataSource{baseDataSource{typeName: "tenon_instance_types"}, p.kinds[terraform.PoolResource]}
		},
		func() datasource.DataSource { return &poolDataSource{baseDataSource{typeName: "tenon_node_pool"}} },
		func() datasource.DataSource { return &policyDataSource{baseDataSource{typeName: "tenon_iam_policy"}} },
	}
}

func (p *tenon) Actions(context.Context) []func() action.Action {
	return []func() action.Action{func() action.Action { return &restartAction{} }}
}
