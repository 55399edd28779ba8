// Package provider is Tenon's Terraform provider. Its resources' attributes are derived from the
// CRDs, and it embeds the controller for as long as an operation needs one.
//
// Start with resource_node_pool.go. resource_base.go holds what the three resources share, spec_schema.go
// derives their attributes, values.go converts between Terraform's values and JSON, and session.go connects.
package provider

import (
	"context"
	"errors"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

//go:generate ../tools/providerdocs/generate

type tenon struct {
	version                  string
	pools, classes, settings *schema.Kind
}

var _ provider.ProviderWithActions = (*tenon)(nil)

// New returns the function that a plugin server calls for an instance of the provider.
func New(version string) (func() provider.Provider, error) {
	pools, poolsErr := schema.Load(v1.KindNodePool)
	classes, classesErr := schema.Load(v1.KindEC2NodeClass)
	settings, settingsErr := schema.Load(v1.KindClusterSettings)
	if err := errors.Join(poolsErr, classesErr, settingsErr); err != nil {
		return nil, err
	}
	return func() provider.Provider { return &tenon{version, pools, classes, settings} }, nil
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
	return []func() resource.Resource{
		func() resource.Resource {
			return &poolResource{baseResource{kind: p.pools, typeName: "tenon_node_pool"}}
		},
		func() resource.Resource {
			return &classResource{baseResource{kind: p.classes, typeName: "tenon_ec2_node_class"}}
		},
		func() resource.Resource {
			return &settingsResource{baseResource{kind: p.settings, typeName: "tenon_cluster_settings"}}
		},
	}
}

func (p *tenon) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource {
			return &imagesDataSource{baseDataSource{typeName: "tenon_images"}, p.classes}
		},
		func() datasource.DataSource {
			return &instanceTypesDataSource{baseDataSource{typeName: "tenon_instance_types"}, p.pools}
		},
		func() datasource.DataSource { return &poolDataSource{baseDataSource{typeName: "tenon_node_pool"}} },
		func() datasource.DataSource { return &policyDataSource{baseDataSource{typeName: "tenon_iam_policy"}} },
	}
}

func (p *tenon) Actions(context.Context) []func() action.Action {
	return []func() action.Action{func() action.Action { return &restartAction{} }}
}
