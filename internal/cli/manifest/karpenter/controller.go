package karpenter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// setting is one setting of Karpenter's controller.
type setting struct {
	// name is the same wherever the setting is written, and written is as it stands there.
	name, written, value string
	// indirect is true if the value is in another object.
	indirect bool
	document *source.Document
	path     schema.Path
}

func isGlobalSettings(d *source.Document) bool {
	return d.Group == "" && d.Kind == "ConfigMap" && d.Name == GlobalSettings
}

// HoldsSettings reports whether the document configures Karpenter's controller: as its Helm values, its Deployment or its ConfigMap.
func HoldsSettings(d *source.Document) bool {
	if d.Group == "apps" && d.Kind == "Deployment" {
		return len(controllerContainer(d)) > 0
	}
	return d.Kind == source.KindHelmValues || isGlobalSettings(d)
}

// controllerImage matches the image under any registry, since many clusters pull from a mirror.
var controllerImage = regexp.MustCompile(`(^|/)karpenter/controller([:@]|$)`)

// controllerContainer returns the values of the Deployment's container that runs Karpenter, or none.
func controllerContainer(d *source.Document) []source.Leaf {
	leaves := d.Leaves("spec", "template", "spec", "containers")
	at := slices.IndexFunc(leaves, func(l source.Leaf) bool {
		// Every version of the chart sets this variable.
		return l.Value == "KARPENTER_SERVICE" || (strings.HasSuffix(l.Key, "].image") && controllerImage.MatchString(l.Value))
	})
	if at < 0 {
		return nil
	}
	container, _, _ := strings.Cut(leaves[at].Key, "]")
	return slices.DeleteFunc(leaves, func(l source.Leaf) bool { return !strings.HasPrefix(l.Key, container+"]") })
}

var (
	// settingKey matches the settings among the values of every version of the chart.
	settingKey = regexp.MustCompile(`^(karpenter\.)?(settings\.(.+)|(aws\..+|clusterName|clusterEndpoint))$`)
	envKey     = regexp.MustCompile(`^((karpenter\.)?controller|.*containers\[\d+\])\.env\[\d+\]\.name$`)
	envFromKey = regexp.MustCompile(`^((karpenter\.)?controller|.*containers\[\d+\])\.envFrom\[\d+\]\.\w+\.name$`)
	argKey     = regexp.MustCompile(`containers\[\d+\]\.args\[\d+\]$`)
)

// settingsIn returns the settings in a document that HoldsSettings, with those that win last.
func (c *converter) settingsIn(d *source.Document) []setting {
	var found []setting
	if isGlobalSettings(d) {
		for _, l := range d.Leaves("data") {
			found = append(found, newSettings(d, strings.TrimPrefix(l.Key, "data."), l)...)
		}
		return found
	}
	leaves := controllerContainer(d)
	if d.Kind == source.KindHelmValues {
		leaves = d.Leaves()
	}
	var overrides []setting
	for i, l := range leaves {
		switch match := settingKey.FindStringSubmatch(l.Key); {
		case match != nil:
			found = append(found, newSettings(d, match[3]+match[4], l)...)
		case envKey.MatchString(l.Key):
			overrides = append(overrides, variable(d, l, leaves)...)
		case argKey.MatchString(l.Key) && strings.HasPrefix(l.Value, "-"):
			overrides = append(overrides, flag(d, l, leaves[i+1:])...)
		case envFromKey.MatchString(l.Key):
			c.findings.Warnf(d, l.Path, "any settings in %s are left out; set their counterparts in ClusterSettings by hand", l.Value)
		}
	}
	return append(found, overrides...)
}

// variable returns the settings of the environment variable whose name is the given leaf.
func variable(d *source.Document, name source.Leaf, leaves []source.Leaf) []setting {
	entry := strings.TrimSuffix(name.Key, "name")
	if at := slices.IndexFunc(leaves, func(l source.Leaf) bool { return l.Key == entry+"value" }); at >= 0 {
		return newSettings(d, name.Value, leaves[at])
	}
	settings := newSettings(d, name.Value, source.Leaf{Path: name.Path})
	for i := range settings {
		settings[i].indirect = slices.ContainsFunc(leaves, func(l source.Leaf) bool { return strings.HasPrefix(l.Key, entry+"valueFrom.") })
	}
	return settings
}

// flag returns the settings of an argument such as --name=value, or of --name and the argument that follows.
func flag(d *source.Document, argument source.Leaf, following []source.Leaf) []setting {
	name, value, joined := strings.Cut(argument.Value, "=")
	switch {
	case joined:
	case len(following) > 0 && argKey.MatchString(following[0].Key) && !strings.HasPrefix(following[0].Value, "-"):
		value = following[0].Value
	default:
		value = "true"
	}
	return newSettings(d, name, source.Leaf{Value: value, Path: argument.Path})
}

const gatePrefix = "featuregates."

// ofProcess matches what the chart sets for the controller's process, which says nothing about nodes.
var ofProcess = regexp.MustCompile(`^(karpenterservice|kubernetesminversion|systemnamespace|memorylimit|cpurequests|.*port|log.*|(disable)?(webhook|leaderelection).*)$`)

// newSettings returns one setting, or one for each gate in a list such as A=true,B=false.
func newSettings(d *source.Document, written string, l source.Leaf) []setting {
	name := canonicalName(written)
	if ofProcess.MatchString(name) && !strings.HasPrefix(name, settingTagPrefix) {
		return nil
	}
	if name+"." != gatePrefix {
		return []setting{{name: name, written: written, value: l.Value, document: d, path: l.Path}}
	}
	var gates []setting
	for gate := range strings.SplitSeq(l.Value, ",") {
		gate, value, _ := strings.Cut(strings.TrimSpace(gate), "=")
		gates = append(gates, setting{name: gatePrefix + strings.ToLower(gate), written: "the gate " + gate, value: value, document: d, path: l.Path})
	}
	return gates
}

// canonicalName is the same for aws.interruptionQueueName, interruptionQueue, INTERRUPTION_QUEUE and --interruption-queue.
func canonicalName(written string) string {
	if tag, ok := strings.CutPrefix(written, "aws.tags."); ok {
		// In `helm --set`, a backslash keeps a dot from starting a level.
		return settingTagPrefix + strings.ReplaceAll(tag, `\.`, ".")
	}
	name := strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(written))
	name = strings.TrimPrefix(strings.TrimPrefix(name, "aws"), ".")
	switch name {
	case settingQueue + "name":
		return settingQueue
	case "enable" + settingPodDensity:
		return settingPodDensity
	}
	return name
}
