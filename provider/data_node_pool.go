package provider

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

// baseDataSource implements what the data sources share.
type baseDataSource struct {
	typeName string
	session  *session
}

func (d *baseDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = d.typeName
}

func (d *baseDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.session, _ = req.ProviderData.(*session)
}

type poolDataSource struct{ baseDataSource }

type poolStatusModel struct {
	Name           string            `tfsdk:"name"`
	NodeClass      string            `tfsdk:"node_class"`
	Ready          bool              `tfsdk:"ready"`
	RolledOut      bool              `tfsdk:"rolled_out"`
	Message        string            `tfsdk:"message"`
	Nodes          int32             `tfsdk:"nodes"`
	ReadyNodes     int32             `tfsdk:"ready_nodes"`
	UpToDateNodes  int32             `tfsdk:"up_to_date_nodes"`
	DriftedNodes   int32             `tfsdk:"drifted_nodes"`
	BlockedNodes   int32             `tfsdk:"blocked_nodes"`
	CostPerHour    *float64          `tfsdk:"cost_per_hour"`
	RolloutPhase   string            `tfsdk:"rollout_phase"`
	StableRevision string            `tfsdk:"stable_revision"`
	TargetRevision string            `tfsdk:"target_revision"`
	BakedImages    []bakedImageModel `tfsdk:"baked_images"`
}

type bakedImageModel struct {
	ID      string `tfsdk:"id"`
	Release string `tfsdk:"release"`
	BakedAt string `tfsdk:"baked_at"`
}

func computedString(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, Description: description}
}

func computedInt(description string) schema.Attribute {
	return schema.Int64Attribute{Computed: true, Description: description}
}

func computedObjects(description string, attributes map[string]schema.Attribute) schema.Attribute {
	return schema.ListNestedAttribute{Computed: true, Description: description, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
}

func (d *poolDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "The status of a pool, as a controller last reported it.",
		Attributes: map[string]schema.Attribute{
			"name":             schema.StringAttribute{Required: true, Description: "The pool's name."},
			"node_class":       computedString("The name of its class."),
			"ready":            schema.BoolAttribute{Computed: true, Description: "Whether nodes can be launched."},
			"rolled_out":       schema.BoolAttribute{Computed: true, Description: "Whether every node matches the current declaration."},
			"message":          computedString("A human-readable summary of where the pool stands."),
			"nodes":            computedInt("All nodes, launching and draining ones included."),
			"ready_nodes":      computedInt("Nodes that are Ready."),
			"up_to_date_nodes": computedInt("Nodes that match the declaration."),
			"drifted_nodes":    computedInt("Nodes that do not match it."),
			"blocked_nodes":    computedInt("Nodes that are due for removal and blocked."),
			"cost_per_hour":    schema.Float64Attribute{Computed: true, Description: "What the nodes cost together, in dollars an hour. Null where it is not known."},
			"rollout_phase":    computedString("The phase of the rollout, such as `Complete`, `Baking` or `RolledBack`."),
			"stable_revision":  computedString("The last revision that passed its bake."),
			"target_revision":  computedString("The revision that matches the declaration."),
			"baked_images": computedObjects("The images that have run in the pool for a whole bake without failing a gate, most recent first.", map[string]schema.Attribute{
				"id":       computedString("The image's ID."),
				"release":  computedString("The alias that pins it, such as `al2023@v20261101`, or empty."),
				"baked_at": computedString("When it had baked, in RFC 3339."),
			}),
		},
	}
}

func (d *poolDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	name := attributesOf(req.Config.Raw).string("name")
	view, err := d.session.viewPool(ctx, name)
	if err != nil {
		resp.Diagnostics.AddError(fmt.Sprintf("NodePool %q could not be read", name), explainRead(err))
		return
	}
	status := view.Pool.Status
	model := poolStatusModel{
		Name: name, NodeClass: view.Pool.Spec.Template.Spec.NodeClassRef.Name,
		Ready: meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReady), RolledOut: view.RolledOut(),
		Message: view.Readiness(apply.GoalRollout).Message,
		Nodes:   status.Nodes, ReadyNodes: view.ReadyNodes, UpToDateNodes: status.UpToDate, DriftedNodes: status.Drifted, BlockedNodes: status.Blocked,
		RolloutPhase: string(status.Rollout.Phase), StableRevision: status.Rollout.StableRevision, TargetRevision: status.Rollout.TargetRevision,
		BakedImages: []bakedImageModel{},
	}
	if cost, err := strconv.ParseFloat(status.CostPerHour, 64); err == nil {
		model.CostPerHour = &cost
	}
	for _, image := range slices.Backward(status.BakedImages) {
		model.BakedImages = append(model.BakedImages, bakedImageModel{image.ID, image.Release, image.BakedAt.UTC().Format(time.RFC3339)})
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
}
