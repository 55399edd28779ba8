package provider

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/discovery"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

type imagesDataSource struct {
	baseDataSource
	classes *schema.Kind
}

var _ datasource.DataSourceWithValidateConfig = (*imagesDataSource)(nil)

type imageModel struct {
	ID           string `tfsdk:"id"`
	Name         string `tfsdk:"name"`
	Architecture string `tfsdk:"architecture"`
	Variant      string `tfsdk:"variant"`
	Release      string `tfsdk:"release"`
}

func (d *imagesDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataschema.Schema{
		Description: "The images that an alias stands for now, for all architectures. A class that takes `release` from here changes image only in a plan.",
		Attributes: map[string]dataschema.Attribute{
			"alias": dataschema.StringAttribute{Required: true, Description: "A family and a release, such as `al2023@latest`."},
			"kubernetes_version": dataschema.StringAttribute{Optional: true,
				Description: "A minor version, such as `1.33`. Unset means that of the provider's `cluster_name`, which must then exist.",
				Validators:  []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(`^1\.[1-9][0-9]{1,2}$`), "must be a minor version, such as 1.33")}},
			"min_image_age": dataschema.StringAttribute{Optional: true, Validators: []validator.String{durationValidator()},
				Description: "With `@latest`, skips releases that are younger than this."},
			"release": computedString("The alias that pins these images, such as `al2023@v20261101`. While AWS has published a new release for only some hardware, this is the older release. Null for a family that cannot be pinned."),
			"ids":     dataschema.ListAttribute{Computed: true, ElementType: types.StringType, Description: "The images' IDs, sorted."},
			"images": computedObjects("An image for each kind of hardware.", map[string]dataschema.Attribute{
				"id":           computedString("The image's ID."),
				"name":         computedString("Its name."),
				"architecture": computedString("`amd64` or `arm64`."),
				"variant":      computedString("`standard`, `nvidia` or `neuron`."),
				"release":      computedString("The alias that pins it, or empty."),
			}),
		},
	}
}

func (d *imagesDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	config := attributesOf(req.Config.Raw)
	if !config["alias"].IsKnown() {
		return
	}
	spec := map[string]any{"amiSelectorTerms": []any{map[string]any{"alias": config.string("alias")}}}
	terms := d.classes.ParsePath("spec.amiSelectorTerms[0]")
	for _, problem := range d.classes.Validate(ctx, d.classes.Object("images", spec)) {
		if terms.Contains(problem.Path) {
			resp.Diagnostics.AddAttributeError(path.Root("alias"), "Invalid alias", sentence(problem.Message))
		}
	}
}

func (d *imagesDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	found, err := d.resolve(ctx, attributesOf(req.Config.Raw), &resp.Diagnostics)
	if err != nil {
		resp.Diagnostics.AddError("The images could not be found", explainRead(err))
		return
	}
	var (
		images  []imageModel
		ids     []string
		release *string
	)
	for _, image := range found {
		images = append(images, imageModel{image.ID, image.Name, image.Architecture, image.Variant, image.Release})
		ids = append(ids, image.ID)
		oldestSoFar := release == nil || olderRelease(image.Release, *release)
		if image.Release != "" && oldestSoFar {
			release = &image.Release
		}
	}
	slices.Sort(ids)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("images"), images)...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("ids"), slices.Compact(ids))...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("release"), release)...)
}

var numbers = regexp.MustCompile(`[0-9]+`)

// olderRelease compares two releases of one family, which are dates or dotted versions.
func olderRelease(a, b string) bool {
	return slices.CompareFunc(numbers.FindAllString(a, -1), numbers.FindAllString(b, -1), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}) < 0
}

func (d *imagesDataSource) resolve(ctx context.Context, config attributes, diags *diag.Diagnostics) ([]v1.AMI, error) {
	version := config.string("kubernetes_version")
	switch {
	case version == "" && d.session.config.clusterUnknown:
		return nil, errUnknownConfig
	case version == "" && d.session.config.clusterName == "":
		return nil, errors.New("the Kubernetes version is not known; set kubernetes_version here, or cluster_name in the provider")
	}
	clients, err := d.session.awsClients(ctx)
	if err != nil {
		return nil, err
	}
	class := &v1.EC2NodeClassSpec{
		AMISelectorTerms: []v1.AMISelectorTerm{{Alias: v1.AMIAlias(config.string("alias"))}},
		MinImageAge:      v1.Duration(config.string("min_image_age")),
	}
	images, warnings, err := discovery.New(clients, aws.Identity{Name: d.session.config.clusterName}, clock.RealClock{}).Images(ctx, class, version)
	for _, warning := range warnings {
		diags.AddWarning("Images of "+config.string("alias"), sentence(warning))
	}
	return images, err
}
