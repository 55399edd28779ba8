package userdata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
)

type bottlerocketSettings struct {
	Kubernetes struct {
		ClusterName        string            `toml:"cluster-name"`
		APIServer          string            `toml:"api-server"`
		ClusterCertificate string            `toml:"cluster-certificate"`
		MaxPods            int64             `toml:"max-pods"`
		NodeLabels         map[string]string `toml:"node-labels"`
		// NodeTaints holds one "value:effect", or a list of them, for each key.
		NodeTaints             map[string]any    `toml:"node-taints"`
		KubeReserved           map[string]string `toml:"kube-reserved"`
		SystemReserved         map[string]string `toml:"system-reserved"`
		EvictionHard           map[string]string `toml:"eviction-hard"`
		HostnameOverrideSource string            `toml:"hostname-override-source"`
	} `toml:"kubernetes"`
	BootstrapCommands map[string]bootstrapCommand `toml:"bootstrap-commands"`
}

type bootstrapCommand struct {
	Mode     string     `toml:"mode"`
	Commands [][]string `toml:"commands"`
}

func parseBottlerocket(data []byte) (*Boot, error) {
	var document struct {
		Settings bottlerocketSettings `toml:"settings"`
	}
	if err := toml.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("read TOML: %w", err)
	}
	k := document.Settings.Kubernetes
	if k.APIServer == "" || k.ClusterCertificate == "" {
		return nil, errors.New("settings.kubernetes needs api-server and cluster-certificate")
	}
	taints, err := bottlerocketTaints(k.NodeTaints)
	if err != nil {
		return nil, err
	}
	boot := &Boot{
		ClusterName: k.ClusterName, Endpoint: k.APIServer, ReserveForMaxPods: true,
		NameByInstanceID: k.HostnameOverrideSource == "instance-id",
		Kubelet: Kubelet{
			Labels: k.NodeLabels, Taints: taints, MaxPods: k.MaxPods,
			KubeReserved: k.KubeReserved, SystemReserved: k.SystemReserved, EvictionHard: k.EvictionHard,
		},
	}
	for _, command := range document.Settings.BootstrapCommands {
		if command.Mode == "always" && command.runs("init") && command.runs("bind") {
			boot.RAID0 = true
		}
	}
	return boot, boot.setCA(k.ClusterCertificate)
}

func (c bootstrapCommand) runs(verb string) bool {
	return slices.ContainsFunc(c.Commands, func(args []string) bool {
		return len(args) >= 3 && slices.Equal(args[:3], []string{"apiclient", "ephemeral-storage", verb})
	})
}

func bottlerocketTaints(table map[string]any) ([]corev1.Taint, error) {
	var taints []corev1.Taint
	for _, key := range slices.Sorted(maps.Keys(table)) {
		entries, isList := table[key].([]any)
		if !isList {
			entries = []any{table[key]}
		}
		for _, entry := range entries {
			text, _ := entry.(string)
			value, effect, ok := strings.Cut(text, ":")
			if !ok {
				return nil, fmt.Errorf("taint %q is not written as value:effect", key)
			}
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
	}
	return taints, nil
}
