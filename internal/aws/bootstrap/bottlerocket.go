package bootstrap

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// renderBottlerocket overwrites the managed keys in the user's TOML and keeps all others.
func renderBottlerocket(n Node) ([]byte, error) {
	doc := tomlDocument{root: map[string]any{}}
	if err := toml.Unmarshal([]byte(n.UserData), &doc.root); err != nil {
		where := ""
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			where = fmt.Sprintf(" at line %d, column %d", line, column)
		}
		return nil, fmt.Errorf("spec.userData is not valid TOML%s; Bottlerocket takes one TOML document that sets each key once, and no scripts", where)
	}

	k := n.Kubelet
	settings := doc.table("settings", "kubernetes")
	settings["cluster-name"] = n.Cluster.Name
	settings["api-server"] = n.Cluster.Endpoint
	settings["cluster-certificate"] = n.Cluster.CertificateAuthority
	settings["max-pods"] = n.MaxPods
	// The default address yields to one in the user's TOML. One from spec.kubelet does not.
	_, setByUser := settings["cluster-dns-ip"]
	keepUsers := setByUser && len(k.ClusterDNS) == 0
	if dns := n.clusterDNS(); len(dns) > 1 {
		settings["cluster-dns-ip"] = dns
	} else if len(dns) == 1 && !keepUsers {
		settings["cluster-dns-ip"] = dns[0]
	}
	setOptional(settings, "eviction-max-pod-grace-period", k.EvictionMaxPodGracePeriod)
	setOptional(settings, "image-gc-high-threshold-percent", k.ImageGCHighThresholdPercent)
	setOptional(settings, "image-gc-low-threshold-percent", k.ImageGCLowThresholdPercent)
	setOptional(settings, "cpu-cfs-quota-enforced", k.CPUCFSQuota)

	taints := map[string][]string{}
	for _, t := range n.Taints {
		taints[t.Key] = append(taints[t.Key], t.Value+":"+string(t.Effect))
	}
	setEntries(&doc, "node-taints", taints)
	setEntries(&doc, "node-labels", n.selfLabels())
	setEntries(&doc, "kube-reserved", formatResources(k.KubeReserved))
	setEntries(&doc, "system-reserved", formatResources(k.SystemReserved))
	setEntries(&doc, "eviction-hard", k.EvictionHard)
	setEntries(&doc, "eviction-soft", k.EvictionSoft)
	setEntries(&doc, "eviction-soft-grace-period", k.EvictionSoftGracePeriod)

	if n.RAID0 {
		// Commands run in the order of their names.
		command := doc.table("settings", "bootstrap-commands", "000-tenon-instance-store")
		command["mode"] = "always"
		command["essential"] = true
		command["commands"] = [][]string{
			{"apiclient", "ephemeral-storage", "init"},
			{"apiclient", "ephemeral-storage", "bind", "--dirs", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"},
		}
	}
	if doc.err != nil {
		return nil, doc.err
	}
	data, err := toml.Marshal(doc.root)
	if err != nil {
		return nil, errors.New("spec.userData holds a value that cannot be written back as TOML; simplify it")
	}
	return data, nil
}

// tomlDocument is a parsed TOML document. err reports the first key that had to be a table and was not.
type tomlDocument struct {
	root map[string]any
	err  error
}

// table returns the table at a path, creating it where it is missing.
func (d *tomlDocument) table(path ...string) map[string]any {
	current := d.root
	for i, key := range path {
		next, ok := current[key].(map[string]any)
		if !ok {
			if _, taken := current[key]; taken && d.err == nil {
				d.err = fmt.Errorf("spec.userData: %s must be a table; correct it", strings.Join(path[:i+1], "."))
			}
			next = map[string]any{}
			current[key] = next
		}
		current = next
	}
	return current
}

func setEntries[V any](d *tomlDocument, table string, entries map[string]V) {
	for key, value := range entries {
		d.table("settings", "kubernetes", table)[key] = value
	}
}

func setOptional[T int32 | bool](table map[string]any, key string, value *T) {
	if value != nil {
		table[key] = *value
	}
}
