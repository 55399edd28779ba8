package terraform

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"k8s.io/apimachinery/pkg/util/sets"
)

// chooseProvider returns the provider block whose resources are previewed. Each block may have a cluster of its own.
func chooseProvider(plan *tfjson.Plan, resources []*tfjson.ResourceChange, wanted string) (string, error) {
	all, changing := sets.New[string](), sets.New[string]()
	for _, r := range resources {
		all.Insert(providerOf(plan, r))
		if !r.Change.Actions.NoOp() {
			changing.Insert(providerOf(plan, r))
		}
	}
	all.Delete("")
	changing.Delete("")
	if changing.Len() == 0 && all.Len() == 1 {
		changing = all
	}
	switch {
	case wanted != "" && !all.Has(wanted):
		return "", fmt.Errorf("no resource of the plan belongs to the provider %q; it has %q", wanted, sets.List(all))
	case wanted != "":
		return wanted, nil
	case changing.Len() > 1:
		return "", fmt.Errorf("the plan changes resources of several providers, each of which may have its own cluster; "+
			"connect to one cluster at a time, and choose with --provider among %q", sets.List(changing))
	}
	only, _ := changing.Clone().PopAny()
	return only, nil
}

// instanceKey matches the ["a"] or [0] of a module's address.
var instanceKey = regexp.MustCompile(`\[("(\\.|[^"\\])*"|[0-9]+)\]`)

// providerOf returns the key of a resource's provider block, such as "tenon" or "tenon.staging". It returns ""
// for a resource that has left the configuration, since the plan does not say which block that had.
func providerOf(plan *tfjson.Plan, r *tfjson.ResourceChange) string {
	if plan.Config == nil {
		return ""
	}
	if module := moduleOf(plan.Config, r.ModuleAddress); module != nil {
		for _, declared := range module.Resources {
			if declared != nil && declared.Mode == r.Mode && declared.Type == r.Type && declared.Name == r.Name {
				return declared.ProviderConfigKey
			}
		}
	}
	return ""
}

func moduleOf(config *tfjson.Config, address string) *tfjson.ConfigModule {
	module := config.RootModule
	for step := range slices.Chunk(strings.Split(instanceKey.ReplaceAllString(address, ""), "."), 2) {
		if len(step) < 2 { // The root module's address is empty.
			break
		}
		if module == nil || module.ModuleCalls[step[1]] == nil {
			return nil
		}
		module = module.ModuleCalls[step[1]].Module
	}
	return module
}

// clusterNameOf returns a provider block's cluster_name, if that is a literal. A plan holds no other expression's value.
func clusterNameOf(plan *tfjson.Plan, provider string) string {
	if plan.Config == nil || plan.Config.ProviderConfigs[provider] == nil {
		return ""
	}
	expression := plan.Config.ProviderConfigs[provider].Expressions["cluster_name"]
	if expression == nil || expression.ExpressionData == nil {
		return ""
	}
	name, _ := expression.ConstantValue.(string)
	return name
}
