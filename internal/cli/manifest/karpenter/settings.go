package karpenter

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

// The names of the settings that have a counterpart, as canonicalName spells them.
const (
	settingQueue           = "interruptionqueue"
	settingReservedENIs    = "reservedenis"
	settingEndpoint        = "clusterendpoint"
	settingCABundle        = "clustercabundle"
	settingInstanceProfile = "defaultinstanceprofile"
	settingPodDensity      = "enilimitedpoddensity"
	settingTags            = "tags"
	// settingTagPrefix is followed by the key of a tag.
	settingTagPrefix = "tags."
)

// convertSettings converts the settings of Karpenter's controller, wherever they are written.
func (c *converter) convertSettings() {
	c.globals = object{"tags": map[string]any{}}
	var all []setting
	for _, d := range c.documents {
		switch {
		case !HoldsSettings(d):
		case c.options.SkipControllerSettings && !isGlobalSettings(d):
			c.findings.Notef(d, nil, "the settings of Karpenter's controller are left out, because these files have Tenon's own objects; convert this file alone")
		default:
			all = append(all, c.settingsIn(d)...)
		}
	}
	byName := map[string][]setting{}
	for _, s := range all {
		overridden := func(earlier setting) bool {
			sameRelease := s.document.Release != "" && earlier.document.Release == s.document.Release
			return sameRelease || earlier.document == s.document
		}
		byName[s.name] = append(slices.DeleteFunc(byName[s.name], overridden), s)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c.convertSetting(slices.DeleteFunc(byName[name], func(s setting) bool { return s.value == "" && !s.indirect }))
	}
}

// convertSetting takes every place that gives one setting a value.
func (c *converter) convertSetting(places []setting) {
	if len(places) == 0 {
		return
	}
	s := places[0]
	convert := c.converterOf(s.name)
	if convert == nil {
		c.findings.Notef(s.document, s.path, "dropped %s: %s", s.written, whyDropped(s.name))
		return
	}
	for _, other := range places[1:] {
		if other.value != s.value {
			c.findings.Warnf(other.document, other.path, "%s is left out, because it has another value in %s; pass the files of one cluster", other.written, s.document.File)
			return
		}
	}
	if why := c.whyUnknown(s); why != "" {
		c.findings.Warnf(s.document, s.path, "%s is left out, because %s", s.written, why)
		return
	}
	convert(s)
}

// whyUnknown says why a setting's value cannot be used, or returns "".
func (c *converter) whyUnknown(s setting) string {
	expressions := s.document.ExpressionsIn(s.value)
	onlyReferences := !slices.ContainsFunc(expressions, func(e source.Expression) bool { return !e.IsReference })
	switch {
	case s.indirect:
		return "its value is in a ConfigMap or Secret; set its counterpart by hand"
	case len(expressions) > 0 && (!onlyReferences || !c.options.References):
		return "Terraform computes it; " + source.FromState
	case strings.Contains(s.value, "{{"):
		return "a template fills it in; use `tenon convert --from-cluster`"
	case source.HasPlaceholder(s.value) && !c.options.Placeholders:
		return source.SubstituteFirst
	}
	return ""
}

// converterOf returns nil for a setting without a counterpart.
func (c *converter) converterOf(name string) func(setting) {
	if tag, ok := strings.CutPrefix(name, settingTagPrefix); ok {
		return func(s setting) { c.globals.child("tags")[tag] = s.value }
	}
	return map[string]func(setting){
		settingQueue:           c.convertQueue,
		settingReservedENIs:    c.convertReservedENIs,
		settingEndpoint:        func(s setting) { c.setSetting(s, "cluster.endpoint", s.value) },
		settingCABundle:        func(s setting) { c.setSetting(s, "cluster.certificateAuthority", s.value) },
		settingInstanceProfile: func(s setting) { c.globals["defaultInstanceProfile"] = s.value },
		settingPodDensity:      func(s setting) { c.globals["enableENILimitedPodDensity"] = s.value },
		settingTags:            c.convertTags,
	}[name]
}

func (c *converter) setSetting(s setting, path string, value any) {
	settings := c.clusterSettings(s.document)
	object(settings.Spec).set(path, value)
	settings.Relocations = append(settings.Relocations, source.Relocation{To: source.Path("spec." + path), From: s.path, Document: s.document})
}

func (c *converter) convertQueue(s setting) {
	const why = "each controller deletes the messages that it reads"
	if c.options.BesideKarpenter {
		c.findings.Notef(s.document, s.path, "the queue stays Karpenter's, because %s; give Tenon one of its own in ClusterSettings", why)
		return
	}
	c.setSetting(s, "interruption.queue", s.value)
	c.findings.Notef(s.document, s.path, "became interruption.queue in ClusterSettings; while Karpenter still runs, name another queue there, because %s", why)
}

func (c *converter) convertReservedENIs(s setting) {
	const path = "networking.reservedInterfaces"
	switch count, err := strconv.ParseInt(s.value, 10, 32); {
	case source.HasPlaceholder(s.value):
		c.setSetting(s, path, s.value)
	case err != nil:
		c.findings.Errorf(s.document, s.path, "%s is not a whole number; correct or remove it", s.written)
	case count != 0:
		c.setSetting(s, path, count)
	}
}

func (c *converter) convertTags(s setting) {
	var listed map[string]any
	if utiljson.Unmarshal([]byte(s.value), &listed) != nil {
		c.findings.Errorf(s.document, s.path, "%s does not hold a JSON object; correct or remove it", s.written)
	}
	maps.Copy(c.globals.child("tags"), listed)
}

// whyDropped says what Tenon does in place of a setting.
func whyDropped(name string) string {
	switch name {
	case "clustername":
		return "Tenon's controller, provider and command are each told their cluster"
	case "vmmemoryoverheadpercent":
		return "Tenon estimates each type's memory, and corrects that from real nodes"
	case "batchmaxduration", "batchidleduration":
		return "Tenon batches pending pods by itself"
	case "isolatedvpc":
		return "Tenon uses its built-in prices where it cannot reach the Pricing API"
	case "ekscontrolplane":
		return "Tenon reads from EKS whatever spec.cluster in ClusterSettings leaves unset"
	case "preferencepolicy":
		return "Tenon always tries to meet a pod's preferences, even if that costs another node"
	case "minvaluespolicy":
		return "Tenon never relaxes minValues"
	case "enablepodeni":
		return "security groups for pods need an overlay for vpc.amazonaws.com/pod-eni"
	case "assumerolearn", "assumeroleduration":
		return "Tenon's controller uses the AWS credentials of its pod"
	case gatePrefix + "noderepair":
		return "Tenon repairs nodes unless a pool's disruption.repair.toleration is Never"
	case gatePrefix + "spottospotconsolidation":
		return "Tenon always consolidates spot to spot"
	case gatePrefix + "drift", gatePrefix + "driftenabled":
		return "Tenon replaces drifted nodes unless a pool's rollout.strategy is Manual"
	case gatePrefix + "nodeoverlay", gatePrefix + "reservedcapacity", gatePrefix + "staticcapacity", gatePrefix + "capacitybuffer":
		return "Tenon needs no gate for that, so what is converted takes effect"
	}
	return "Tenon has no such setting"
}

// kubeletMaxPods is the kubelet's default, which applied when pod density did not follow the network interfaces.
const kubeletMaxPods = 110

// addGlobals gives a template what the global settings gave all of them.
func (c *converter) addGlobals(spec object) {
	if tags := maps.Clone(c.globals.child("tags")); len(tags) > 0 {
		maps.Copy(tags, spec.child("tags"))
		spec.set("tags", map[string]any(tags))
	}
	if c.globals.text("enableENILimitedPodDensity") == "false" {
		spec.set("kubelet.maxPods", int64(kubeletMaxPods))
	}
}
