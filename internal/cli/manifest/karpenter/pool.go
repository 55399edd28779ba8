package karpenter

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

const (
	// defaultExpiry is Karpenter's expireAfter for a v1 pool that sets none.
	defaultExpiry     = "720h"
	annotationKubelet = "compatibility.karpenter.sh/v1beta1-kubelet-conversion"

	pathClass            = "template.spec.nodeClassRef"
	pathRequirements     = "template.spec.requirements"
	pathExpireAfter      = "template.spec.expireAfter"
	pathPolicy           = "disruption.consolidationPolicy"
	pathConsolidateAfter = "disruption.consolidateAfter"
)

func (c *converter) convertPoolV1(pool *source.Declaration) {
	spec := object(pool.Spec)
	c.convertExpiry(pool)
	if replicas := spec.get("replicas"); replicas != nil {
		relocate(pool, "replicas", "minNodes")
		spec.set("limits.nodes", replicas)
		spec.set(pathConsolidateAfter, string(v1.Never))
		c.note(pool, "minNodes", "became minNodes with an equal limits.nodes; rollout.maxSurge now says how far a rollout may exceed it, "+
			"and lowering the two removes nodes only if consolidateAfter is not Never")
	}
	if encoded := pool.Origin.Annotation(annotationKubelet); encoded != "" {
		var settings map[string]any
		if utiljson.Unmarshal([]byte(encoded), &settings) != nil {
			c.fail(pool.Origin, "metadata.annotations", "%s does not hold a JSON object; correct or remove it", annotationKubelet)
		}
		c.saveKubelet(pool, settings, "metadata.annotations")
	}
	c.finishPool(pool)
}

// convertExpiry keeps an expiry that a v1 pool's author chose as the deadline that it is. One that nobody chose becomes Tenon's own.
func (c *converter) convertExpiry(pool *source.Declaration) {
	spec := object(pool.Spec)
	switch expiry := spec.text(pathExpireAfter); {
	case expiry == string(v1.Never):
	case expiry == "", expiry == defaultExpiry && expiryWasDefaulted(pool.Origin):
		spec.take(pathExpireAfter)
		c.note(pool, pathExpireAfter, "nodes still expire after %s, but within budgets and with a replacement first; set maxLifetime if that is a deadline", defaultExpiry)
	default:
		relocate(pool, pathExpireAfter, "template.spec.maxLifetime")
		spec.set(pathExpireAfter, string(v1.Never))
		c.note(pool, pathExpireAfter, "Karpenter's expiry at %s ignores budgets, so it became maxLifetime; "+
			"set expireAfter to something shorter to have nodes replaced first, within budgets", expiry)
	}
}

// expiryWasDefaulted reports whether a pool from a cluster shows that its author set no expiry. Only `kubectl apply` and
// server-side apply leave such a record.
func expiryWasDefaulted(d *source.Document) bool {
	const field = "expireAfter"
	applied := d.Annotation(corev1.LastAppliedConfigAnnotation)
	if applied != "" {
		return !strings.Contains(applied, `"`+field+`"`)
	}
	serverSide := slices.ContainsFunc(d.Leaves("metadata", "managedFields"), func(l source.Leaf) bool {
		return strings.HasSuffix(l.Key, ".operation") && l.Value == string(metav1.ManagedFieldsOperationApply)
	})
	return serverSide && !d.IsManagedField(field)
}

func (c *converter) convertPoolBeta(pool *source.Declaration) {
	spec := object(pool.Spec)
	relocate(pool, "disruption.expireAfter", pathExpireAfter)
	if spec.text(pathPolicy) == "WhenUnderutilized" {
		spec.set(pathPolicy, "WhenEmptyOrUnderutilized")
		c.note(pool, pathPolicy, "WhenUnderutilized is now spelt WhenEmptyOrUnderutilized")
	}
	spec.take("template.spec.resources")
	c.saveKubelet(pool, spec.take("template.spec.kubelet"), "spec.template.spec.kubelet")
	c.finishPool(pool)
}

func (c *converter) convertProvisioner(pool *source.Declaration) {
	spec := object(pool.Spec)
	for _, field := range []string{"labels", "annotations"} {
		relocate(pool, field, "template.metadata."+field)
	}
	for _, field := range []string{"requirements", "taints", "startupTaints"} {
		relocate(pool, field, "template.spec."+field)
	}
	relocate(pool, "limits.resources", "limits")
	relocate(pool, "providerRef", pathClass)
	c.addImplicitRequirements(pool)
	c.convertTTLs(pool)
	c.saveKubelet(pool, spec.take("kubeletConfiguration"), "spec.kubeletConfiguration")

	inline, _ := spec.take("provider").(map[string]any)
	if hasInline := inline != nil; hasInline == spec.has(pathClass) {
		c.fail(pool.Origin, "spec.providerRef", "set exactly one of providerRef and provider")
		return
	}
	if inline != nil {
		spec.set(pathClass+".name", pool.Name)
		c.convertAlphaClass(&source.Declaration{
			Kind: v1.KindEC2NodeClass, Name: pool.Name, Spec: inline, Origin: pool.Origin,
			Relocations: []source.Relocation{{To: source.Path("spec"), From: source.Path("spec.provider")}},
		}, "spec.provider")
	}
	c.note(pool, "", "the pool gains drift replacement and a budget of 10%%, and its nodes are labelled karpenter.sh/nodepool "+
		"instead of karpenter.sh/provisioner-name; check pods that select on the old label")
	c.finishPool(pool)
}

func (c *converter) convertTTLs(pool *source.Declaration) {
	spec := object(pool.Spec)
	spec.set(pathExpireAfter, seconds(spec.take("ttlSecondsUntilExpired")))
	enabled := spec.get("consolidation.enabled")
	afterEmpty := spec.take("ttlSecondsAfterEmpty")
	spec.take("consolidation")
	_, isPlaceholder := enabled.(string)
	switch {
	case isPlaceholder:
		c.fail(pool.Origin, "spec.consolidation.enabled", "%s", source.SubstituteFirst)
	case enabled == true && afterEmpty != nil:
		c.fail(pool.Origin, "spec.ttlSecondsAfterEmpty", "it cannot go with consolidation.enabled; remove one of them")
	case enabled != true:
		spec.set(pathPolicy, "WhenEmpty")
		spec.set(pathConsolidateAfter, seconds(afterEmpty))
	}
}

// seconds returns a count of seconds as a duration, or Never for none.
func seconds(count any) string {
	n, isNumber := count.(int64)
	switch {
	case count == nil:
		return string(v1.Never)
	case !isNumber || n < 3600:
		return fmt.Sprint(count, "s")
	case n%3600 == 0:
		return fmt.Sprint(n/3600, "h")
	}
	return fmt.Sprintf("%dh%ds", n/3600, n%3600)
}

// addImplicitRequirements writes out what Karpenter's webhook adds to a Provisioner, which files in Git lack.
func (c *converter) addImplicitRequirements(pool *source.Declaration) {
	spec := object(pool.Spec)
	var keys, added []string
	for _, r := range spec.items(pathRequirements) {
		keys = append(keys, requirement.Canonical(r.text("key")))
	}
	mentions := func(wanted ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(wanted, key) })
	}
	add := func(key string, operator v1.Operator, values ...any) {
		spec.add(pathRequirements, map[string]any{"key": key, "operator": string(operator), "values": values})
		added = append(added, fmt.Sprint(key, " ", operator, " ", values))
	}
	for _, implied := range [][2]string{{corev1.LabelOSStable, "linux"}, {corev1.LabelArchStable, "amd64"}, {v1.LabelCapacityType, v1.CapacityOnDemand}} {
		if !mentions(implied[0]) {
			add(implied[0], v1.OpIn, implied[1])
		}
	}
	if !mentions(corev1.LabelInstanceTypeStable, v1.LabelInstanceFamily, v1.LabelInstanceCategory, v1.LabelInstanceGeneration) {
		add(v1.LabelInstanceCategory, v1.OpIn, "c", "m", "r")
		add(v1.LabelInstanceGeneration, v1.OpGt, "2")
	}
	if len(added) > 0 {
		c.note(pool, pathRequirements, "wrote out what a Provisioner implied: %s", strings.Join(added, "; "))
	}
}

// finishPool does what all generations need.
func (c *converter) finishPool(pool *source.Declaration) {
	spec := object(pool.Spec)
	class := spec.child(pathClass)
	group, _, _ := strings.Cut(class.text("group")+class.text("apiVersion"), "/")
	if group == autoModeGroup {
		c.fail(pool, "spec."+pathClass, "%s", autoModeAdvice(class.text("name")))
	} else if group != "" && group != AWSGroup {
		c.fail(pool, "spec."+pathClass,
			"classes of %s are not for EC2 and cannot be converted; refer to an EC2NodeClass", group)
	}
	for _, field := range []string{"group", "apiVersion", "kind"} {
		delete(class, field)
	}
	c.nameOptIns(pool)
	// These two are where Tenon's consolidation is calmer than Karpenter's.
	spec.setDefault(pathConsolidateAfter, "0s")
	spec.set("disruption.minSavingPercent", int64(0))
	c.note(pool, "", "kept Karpenter's consolidation with minSavingPercent 0 and consolidateAfter %s; remove them for a calmer one", spec.text(pathConsolidateAfter))
	c.note(pool, "", "unlike Karpenter by default, Tenon replaces drifted nodes in checked waves with rollback, repairs unhealthy nodes, "+
		"consolidates spot to spot, and terminates a node that is not usable within startupTimeout")
	c.pools = append(c.pools, pool)
}
