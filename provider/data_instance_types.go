package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/market"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

type instanceTypesDataSource struct {
	baseDataSource
	pools *schema.Kind
}

var _ datasource.DataSourceWithValidateConfig = (*instanceTypesDataSource)(nil)

type instanceTypeModel struct {
	Name          string   `tfsdk:"name"`
	Architecture  string   `tfsdk:"architecture"`
	VCPUs         int64    `tfsdk:"vcpus"`
	MemoryMiB     int64    `tfsdk:"memory_mib"`
	GPUs          int64    `tfsdk:"gpus"`
	Zones         []string `tfsdk:"zones"`
	OnDemandPrice *float64 `tfsdk:"on_demand_price"`
	SpotPrice     *float64 `tfsdk:"spot_price"`
}

func (d *instanceTypesDataSource) requirements() *schema.Field {
	return d.pools.Spec.Field("template").Field("spec").Field("requirements")
}

func (d *instanceTypesDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataschema.Schema{
		Description: "The Linux instance types of the region that a pool's requirements match, with AWS's prices. Opt-in capacity, such as spot and arm64, is listed whether or not they ask for it. It needs no cluster.",
		Attributes: map[string]dataschema.Attribute{
			"requirements": dataschema.DynamicAttribute{Optional: true,
				Description: "The same as a pool's requirements. Requirements on your own labels are ignored. Give zones by name, not by ID." + describeKeys(d.requirements())},
			"names": dataschema.ListAttribute{Computed: true, ElementType: types.StringType, Description: "The types' names, sorted. Unlike prices, they seldom change between two plans."},
			"instance_types": computedObjects("The types, cheapest first.", map[string]dataschema.Attribute{
				"name":            computedString("The type's name."),
				"architecture":    computedString("`amd64` or `arm64`."),
				"vcpus":           computedInt("Its vCPUs."),
				"memory_mib":      computedInt("Its memory, in MiB."),
				"gpus":            computedInt("Its GPUs."),
				"zones":           dataschema.ListAttribute{Computed: true, ElementType: types.StringType, Description: "The matching zones that sell it."},
				"on_demand_price": dataschema.Float64Attribute{Computed: true, Description: "Dollars an hour. Null unless the requirements allow on-demand."},
				"spot_price":      dataschema.Float64Attribute{Computed: true, Description: "Dollars an hour in the cheapest matching zone. Null unless the requirements allow spot."},
			}),
		},
	}
}

// asPool puts the requirements into a pool, whose schema then checks and decodes them.
func (d *instanceTypesDataSource) asPool(config tftypes.Value) (map[string]any, terraform.Decoded) {
	node := map[string]any{"node_class_ref": map[string]any{"name": "any"}, "requirements": untyped(attributesOf(config)["requirements"])}
	spec := terraform.DecodeSpec(d.pools, map[string]any{"template": map[string]any{"spec": node}}, nil)
	return d.pools.Object("any", spec.Spec()), spec
}

func (d *instanceTypesDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	pool, spec := d.asPool(req.Config.Raw)
	for _, problem := range append(spec.Problems, d.pools.Validate(ctx, pool, spec.Unknown...)...) {
		at := attributePath(problem.Path[2:]) // Without spec.template, the path reads like a resource's.
		resp.Diagnostics.AddAttributeError(at, "Invalid "+at.String(), sentence(d.pools.SnakeNames()(problem.Message)))
	}
}

func (d *instanceTypesDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	found, err := d.find(ctx, req.Config.Raw)
	if err != nil {
		resp.Diagnostics.AddError("The instance types could not be found", explainRead(err))
		return
	}
	names := []string{}
	for _, t := range found {
		names = append(names, t.Name)
	}
	slices.Sort(names)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("instance_types"), found)...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("names"), names)...)
}

func (d *instanceTypesDataSource) find(ctx context.Context, config tftypes.Value) ([]instanceTypeModel, error) {
	var pool v1.NodePool
	object, _ := d.asPool(config)
	if err := d.pools.Decode(object, &pool); err != nil {
		return nil, err
	}
	wanted := requirement.New(pool.Spec.Template.Spec.Requirements...).Filter(requirement.WellKnown)
	if slices.ContainsFunc(wanted, func(r v1.Requirement) bool { return r.Key == v1.LabelZoneID }) {
		return nil, fmt.Errorf("%s is known only from a class's subnets; require topology.kubernetes.io/zone instead", v1.LabelZoneID)
	}
	clients, err := d.session.awsClients(ctx)
	if err != nil {
		return nil, err
	}
	offers, err := market.New(clients, clock.RealClock{}).Get(ctx)
	if err != nil {
		return nil, err
	}
	zones := slices.Concat(slices.Collect(maps.Values(offers.Zones))...)
	slices.Sort(zones)
	class := v1.EC2NodeClassSpec{AMIFamily: v1.FamilyAL2023}
	revision := &v1.NodePoolRevisionSpec{Template: pool.Spec.Template, Class: class, Resolved: resolve.Offline(&class, slices.Compact(zones), "", nil)}
	return matchingTypes(catalog.Types(offers, revision, nil, nil), wanted), nil
}

func matchingTypes(all []*catalog.InstanceType, wanted requirement.Set) []instanceTypeModel {
	found := []instanceTypeModel{}
	lowest := map[string]float64{}
	for _, t := range all {
		model := instanceTypeModel{Name: t.Shape.Name, Architecture: t.Shape.Arch, VCPUs: t.Shape.VCPUs, MemoryMiB: t.Shape.MemoryMiB, GPUs: t.Shape.GPU.Count}
		for _, offering := range t.Offerings {
			labels := maps.Clone(t.Labels)
			maps.Copy(labels, offering.Labels)
			if !wanted.Matches(labels) {
				continue
			}
			price := &model.OnDemandPrice
			if offering.CapacityType == v1.CapacitySpot {
				price = &model.SpotPrice
			}
			if *price == nil || offering.Price < **price {
				*price = new(offering.Price)
			}
			lowest[model.Name] = min(cmp.Or(lowest[model.Name], offering.Price), offering.Price)
			model.Zones = append(model.Zones, offering.Zone)
		}
		if len(model.Zones) > 0 {
			slices.Sort(model.Zones)
			model.Zones = slices.Compact(model.Zones)
			found = append(found, model)
		}
	}
	slices.SortFunc(found, func(a, b instanceTypeModel) int {
		return cmp.Or(cmp.Compare(lowest[a.Name], lowest[b.Name]), cmp.Compare(a.Name, b.Name))
	})
	return found
}
