package karpenter

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

func (c *converter) convertGlobalSettings(d *source.Document) {
	var config corev1.ConfigMap
	c.findings = append(c.findings, d.Decode(&config)...)
	if config.Data == nil {
		return
	}
	tags := map[string]any{}
	c.globals = object{"tags": tags}
	var dropped []string
	for _, key := range slices.Sorted(maps.Keys(config.Data)) {
		value := config.Data[key]
		switch tag, isTag := strings.CutPrefix(key, "aws.tags."); {
		case value == "":
		case isTag:
			tags[tag] = value
		case key == "aws.tags":
			var listed map[string]any
			if utiljson.Unmarshal([]byte(value), &listed) != nil {
				c.fail(d, "data", "aws.tags does not hold a JSON object; correct or remove it")
			}
			maps.Copy(tags, listed)
		case key == "aws.defaultInstanceProfile", key == "aws.enableENILimitedPodDensity":
			c.globals[strings.TrimPrefix(key, "aws.")] = value
		case key == "aws.interruptionQueueName":
			object(c.clusterSettings(d).Spec).set("interruption.queue", value)
		case key == "aws.reservedENIs":
			if count, err := strconv.ParseInt(value, 10, 32); err != nil {
				c.fail(d, "data", "aws.reservedENIs is not a whole number; correct or remove it")
			} else if count > 0 {
				object(c.clusterSettings(d).Spec).set("networking.reservedInterfaces", count)
			}
		default:
			dropped = append(dropped, key)
		}
	}
	if len(dropped) > 0 {
		c.findings.Notef(d, source.Path("data"), "dropped %s, which Tenon works out or does not need", strings.Join(dropped, ", "))
	}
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

func (c *converter) convertOverlay(converted *source.Declaration) {
	converted.Spec["name"] = converted.Name
	settings := c.clusterSettings(converted.Origin)
	at := source.Path("spec.overlays").Index(len(object(settings.Spec).items("overlays")))
	settings.Relocations = append(settings.Relocations, source.Relocation{To: at, From: source.Path("spec"), Document: converted.Origin})
	object(settings.Spec).add("overlays", converted.Spec)
	c.note(converted, "", "became an entry of spec.overlays in ClusterSettings")
}
