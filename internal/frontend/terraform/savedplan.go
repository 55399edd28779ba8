package terraform

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// RestartAction is the type of the provider's action that replaces every node of a pool.
const RestartAction = "tenon_rollout_restart"

// SavedPlan is what a saved plan does to one cluster.
type SavedPlan struct {
	Edits []Edit
	// ClusterName is the provider's cluster_name, or "" if the plan does not tell it.
	ClusterName string

	// upgrades holds the new minor version of each EKS cluster that the plan upgrades, by name.
	upgrades map[string]string
	// secrets are the values in Edits that the configuration marks as sensitive.
	secrets []string
}

// ReadSavedPlan reads what `terraform show -json PLAN` prints. If the plan has several of Tenon's provider
// blocks, provider chooses one, as in "tenon.staging".
func ReadSavedPlan(text []byte, provider string, now time.Time) (*SavedPlan, error) {
	plan, err := parsePlan(text)
	if err != nil {
		return nil, err
	}
	kinds, err := Kinds()
	if err != nil {
		return nil, err
	}
	changes := slices.DeleteFunc(slices.Clone(plan.ResourceChanges), func(r *tfjson.ResourceChange) bool { return kinds[r.Type] == nil })
	if provider, err = chooseProvider(plan, changes, provider); err != nil {
		return nil, err
	}
	saved := &SavedPlan{ClusterName: clusterNameOf(plan, provider), upgrades: upgradesOf(plan)}
	restarts := restartsOf(plan)
	for _, r := range changes {
		// A resource whose provider is not known counts for each, so that no destroy is overlooked.
		if its := providerOf(plan, r); its == provider || its == "" {
			saved.add(kinds[r.Type], r.Change, restarts, now)
		}
	}
	for _, pool := range restarts {
		if !slices.ContainsFunc(saved.Edits, func(e Edit) bool { return e.Kind.Name == v1.KindNodePool && e.Name() == pool }) {
			return nil, fmt.Errorf("the plan restarts pool %q, which it does not declare, so it cannot be previewed; a restart replaces every node of the pool", pool)
		}
	}
	return saved, nil
}

// parsePlan returns a plan in which each resource change is of a managed resource and has a Change.
func parsePlan(text []byte) (*tfjson.Plan, error) {
	var plan tfjson.Plan
	plan.UseJSONNumber(true)
	var outcome struct{ Errored bool }
	if err := errors.Join(json.Unmarshal(text, &plan), json.Unmarshal(text, &outcome)); err != nil {
		return nil, fmt.Errorf("this is not a plan as `terraform show -json` prints it: %w", err)
	}
	if outcome.Errored {
		return nil, errors.New("this plan has failed, so it lacks some changes; correct what `terraform plan` reports, and plan again")
	}
	if len(plan.DeferredChanges) > 0 {
		return nil, errors.New("this plan defers some changes, so it does not say all that will happen; plan again without deferral")
	}
	plan.ResourceChanges = slices.DeleteFunc(plan.ResourceChanges, func(r *tfjson.ResourceChange) bool {
		return r == nil || r.Change == nil || r.Mode != tfjson.ManagedResourceMode
	})
	return &plan, nil
}

func (p *SavedPlan) add(kind *schema.Kind, change *tfjson.Change, restarts []string, now time.Time) {
	before, _ := change.Before.(map[string]any)
	after, _ := markUnknown(change.After, change.AfterUnknown).(map[string]any)
	edit := Edit{Kind: kind, Before: before, After: after}
	restarted := kind.Name == v1.KindNodePool && after != nil && slices.Contains(restarts, edit.Name())
	if restarted {
		setRestart(after, now)
	}
	renamed := nameOf(before) != nameOf(after)
	switch actions := change.Actions; {
	case actions.Forget(), actions.NoOp() && !restarted:
		return
	case actions.CreateBeforeDestroy() && renamed, !actions.Replace(), kind.Name != v1.KindNodePool:
		p.Edits = append(p.Edits, edit)
	default:
		p.Edits = append(p.Edits, Edit{Kind: kind, Before: before}, Edit{Kind: kind, After: after})
	}
	p.secrets = append(p.secrets, secretsIn(change.Before, change.BeforeSensitive)...)
	p.secrets = append(p.secrets, secretsIn(change.After, change.AfterSensitive)...)
}

// setRestart gives a pool the declaration that has the same effect as the action.
func setRestart(pool map[string]any, now time.Time) {
	rollout := map[string]any{}
	if declared, ok := pool["rollout"].(map[string]any); ok {
		maps.Copy(rollout, declared)
	}
	rollout["restart_at"] = now.UTC().Format(time.RFC3339)
	pool["rollout"] = rollout
}

// markUnknown puts Unknown into a value wherever unknown, which has the same shape, says true.
func markUnknown(value, unknown any) any {
	switch unknown := unknown.(type) {
	case bool:
		if unknown {
			return Unknown{}
		}
	case map[string]any:
		if entries, ok := value.(map[string]any); ok {
			for key := range unknown {
				entries[key] = markUnknown(entries[key], unknown[key])
			}
		}
	case []any:
		items, _ := value.([]any)
		for i := range min(len(items), len(unknown)) {
			items[i] = markUnknown(items[i], unknown[i])
		}
	}
	return value
}

// secretsIn returns the strings of a value at and below the places where sensitive, which has the same shape, says true.
func secretsIn(value, sensitive any) []string {
	var secrets []string
	marked := sensitive == true
	switch value := value.(type) {
	case string:
		if marked && value != "" {
			secrets = append(secrets, value)
		}
	case map[string]any:
		marks, _ := sensitive.(map[string]any)
		for key, entry := range value {
			secrets = append(secrets, secretsIn(entry, markOr(marked, marks[key]))...)
		}
	case []any:
		marks, _ := sensitive.([]any)
		for i, item := range value {
			var mark any
			if i < len(marks) {
				mark = marks[i]
			}
			secrets = append(secrets, secretsIn(item, markOr(marked, mark))...)
		}
	}
	return secrets
}

func markOr(parentMarked bool, mark any) any {
	if parentMarked {
		return true
	}
	return mark
}

func upgradesOf(plan *tfjson.Plan) map[string]string {
	upgrades := map[string]string{}
	for _, r := range plan.ResourceChanges {
		before, _ := r.Change.Before.(map[string]any)
		after, _ := r.Change.After.(map[string]any)
		version, known := after["version"].(string)
		if r.Type == "aws_eks_cluster" && r.Change.Actions.Update() && known && version != before["version"] {
			upgrades[nameOf(after)] = version
		}
	}
	return upgrades
}

func restartsOf(plan *tfjson.Plan) []string {
	var pools []string
	for _, action := range plan.ActionInvocations {
		if action == nil || action.Type != RestartAction {
			continue
		}
		config, _ := action.ConfigValues.(map[string]any)
		pool, known := config["node_pool"].(string)
		if !known {
			pool = UnknownName
		}
		pools = append(pools, pool)
	}
	return pools
}

// Preview is the package's Preview for the plan, on the named cluster.
func (p *SavedPlan) Preview(cluster string, compute func(preview.Change) preview.Result) (preview.Result, error) {
	result, err := Preview(p.Edits, func(change preview.Change) preview.Result {
		change.KubernetesVersion = p.upgrades[cluster]
		return compute(change)
	})
	p.redact(result)
	return result, err
}

// redact takes the plan's sensitive values out of the differences that a preview lists.
func (p *SavedPlan) redact(result preview.Result) {
	for _, pool := range result.Pools {
		for i, reason := range pool.Reasons {
			field, values, _ := strings.Cut(reason, " ")
			if slices.ContainsFunc(p.secrets, func(secret string) bool { return strings.Contains(values, secret) }) {
				pool.Reasons[i] = field + " (sensitive value)"
			}
		}
	}
}
