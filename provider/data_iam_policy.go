package provider

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tenon-sh/tenon/internal/aws/policy"
)

// policyDataSource makes no request, so it works before the cluster exists.
type policyDataSource struct{ baseDataSource }

func (policyDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "The least IAM permissions that the controller needs for one cluster, and those that a plan needs. It makes no request, so it works before the cluster exists.",
		Attributes: map[string]schema.Attribute{
			"cluster_name":       schema.StringAttribute{Required: true, Description: "The EKS cluster's name."},
			"account_id":         schema.StringAttribute{Required: true, Description: "The cluster's AWS account."},
			"region":             schema.StringAttribute{Required: true, Description: "The cluster's region."},
			"partition":          schema.StringAttribute{Optional: true, Description: "The AWS partition. Unset means the region's."},
			"node_roles":         schema.ListAttribute{Required: true, ElementType: types.StringType, Description: "The IAM roles that nodes may be given."},
			"interruption_queue": schema.StringAttribute{Optional: true, Description: "The SQS queue of interruption notices, if there is one."},
			"ssm_parameters":     schema.ListAttribute{Optional: true, ElementType: types.StringType, Description: "Your own SSM parameters that classes select images by."},
			"json":               computedString("The controller's policy."),
			"read_only_json":     computedString("A policy that allows no change, and is enough for `terraform plan`, `tenon plan` and `tenon explain`."),
		},
	}
}

func (policyDataSource) Read(_ context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config := attributesOf(req.Config.Raw)
	scope := policy.Scope{
		Partition: config.string("partition"), Account: config.string("account_id"), Region: config.string("region"), Cluster: config.string("cluster_name"),
		NodeRoles: config.strings("node_roles"), Queue: config.string("interruption_queue"), SSMParameters: config.strings("ssm_parameters"),
	}
	document, documentErr := policy.Document(scope)
	readOnly, readOnlyErr := policy.ReadOnlyDocument(scope)
	err := cmp.Or(documentErr, readOnlyErr)
	if bad, ok := errors.AsType[*policy.FieldError](err); ok {
		name := map[string]string{
			"Partition": "partition", "Account": "account_id", "Region": "region", "Cluster": "cluster_name",
			"NodeRoles": "node_roles", "Queue": "interruption_queue", "SSMParameters": "ssm_parameters",
		}[bad.Field]
		resp.Diagnostics.AddAttributeError(path.Root(name), "Invalid "+name, sentence(bad.Problem))
		return
	}
	if err != nil {
		resp.Diagnostics.AddError("The policy could not be written", sentence(err.Error()))
		return
	}
	config.setString("json", string(document))
	config.setString("read_only_json", string(readOnly))
	resp.State.Raw = config.value(req.Config.Raw.Type())
}
