package userdata

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

const (
	nodeConfigHead = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n"

	al2023 = nodeConfigHead + `  cluster: {name: c, apiServerEndpoint: "https://c", certificateAuthority: Y2E=, cidr: 10.100.0.0/16}
  instance: {localStorage: {strategy: RAID0}}
  kubelet:
    config: {maxPods: 20, kubeReserved: {cpu: 100m}, registerWithTaints: [{key: example.com/a, effect: NoSchedule}]}
    flags: ['--node-labels="team=ml"']
`
	bottlerocket = `[settings.kubernetes]
cluster-name = "c"
api-server = "https://c"
cluster-certificate = "Y2E="
max-pods = 20
kube-reserved = {cpu = "100m"}
node-labels = {team = "ml"}
node-taints = {"example.com/a" = [":NoSchedule"]}
[settings.bootstrap-commands.disks]
mode = "always"
commands = [["apiclient", "ephemeral-storage", "init"], ["apiclient", "ephemeral-storage", "bind"]]
`
	kubeletArgs = `'--node-labels=team=ml --register-with-taints=example.com/a:NoSchedule --max-pods 20 --kube-reserved=cpu=100m --v=2'`

	al2 = "#!/bin/bash\n/etc/eks/bootstrap.sh 'c' --apiserver-endpoint https://c --b64-cluster-ca Y2E= \\\n" +
		"  --local-disks raid0 --use-max-pods false --kubelet-extra-args " + kubeletArgs + "\n"
	windows = "<powershell>\nWrite-Host hello\n& \"$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1\" -EKSClusterName 'c' " +
		"-APIServerEndpoint 'https://c' -Base64ClusterCA 'Y2E=' -KubeletExtraArgs " + kubeletArgs + " 3>&1\n</powershell>"
)

func mimeMessage(mediaType string, parts ...string) string {
	text := "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n"
	for _, part := range parts {
		text += "\n--B\nContent-Type: " + mediaType + "\n\n" + part
	}
	return text + "\n--B--\n"
}

func zipped(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return buffer.String()
}

func TestEveryFamilyGivesTheSameNode(t *testing.T) {
	for name, data := range map[string]string{
		"AL2023/bare":       al2023,
		"AL2023/MIME":       mimeMessage("application/node.eks.aws", al2023),
		"AL2023/gzip":       zipped(mimeMessage("application/node.eks.aws", al2023)),
		"Bottlerocket/bare": bottlerocket,
		"Bottlerocket/gzip": zipped(bottlerocket),
		"AL2/bare":          al2,
		"AL2/MIME":          mimeMessage("text/x-shellscript", "#!/bin/sh\nif broken", "#!/bin/sh\n# /etc/eks/bootstrap.sh no\n", al2),
		"Windows/bare":      windows,
	} {
		t.Run(name, func(t *testing.T) {
			family, _, _ := strings.Cut(name, "/")
			boot, err := Parse(family, []byte(data))
			require.NoError(t, err)
			assert.Equal(t, []string{"c", "https://c", "ca"}, []string{boot.ClusterName, boot.Endpoint, string(boot.CA)})
			assert.Equal(t, family != "Windows", boot.RAID0)
			assert.Equal(t, Kubelet{
				Labels:       map[string]string{"team": "ml"},
				Taints:       []corev1.Taint{{Key: "example.com/a", Effect: corev1.TaintEffectNoSchedule}},
				MaxPods:      20,
				KubeReserved: map[string]string{"cpu": "100m"},
			}, boot.Kubelet)
		})
	}
}

func TestLaterNodeConfigsWin(t *testing.T) {
	earlier := nodeConfigHead + `  kubelet:
    config: {maxPods: 5, kubeReserved: {cpu: "1", memory: 1Gi}, registerWithTaints: [{key: old, value: x, effect: NoExecute}]}
    flags: ["--node-labels=team=web,own=yes", "--feature-gates=A=true"]
`
	boot, err := Parse("AL2023", []byte(mimeMessage("application/node.eks.aws", earlier, al2023)))
	require.NoError(t, err)
	assert.Equal(t, Kubelet{
		Labels:       map[string]string{"team": "ml", "own": "yes"},
		Taints:       []corev1.Taint{{Key: "example.com/a", Effect: corev1.TaintEffectNoSchedule}},
		MaxPods:      20,
		KubeReserved: map[string]string{"cpu": "100m", "memory": "1Gi"},
		FeatureGates: map[string]bool{"A": true},
	}, boot.Kubelet)
}

func TestWrongUserDataIsRefused(t *testing.T) {
	edit := strings.Replace
	for name, tc := range map[string]struct{ family, data, want string }{
		"bootstrap.sh on AL2023":   {"AL2023", mimeMessage("text/x-shellscript", al2), "application/node.eks.aws"},
		"no service range":         {"AL2023", edit(al2023, ", cidr: 10.100.0.0/16", "", 1), "cidr"},
		"label with a space":       {"AL2023", edit(al2023, "team=ml", "team=m l", 1), `label "team" is invalid`},
		"restricted label":         {"AL2023", edit(al2023, "team=", "node-role.kubernetes.io/a=", 1), "may not give itself"},
		"CA that is not base64":    {"AL2023", edit(al2023, "Y2E=", "c-a", 1), "base64"},
		"concatenated TOML":        {"Bottlerocket", bottlerocket + bottlerocket, "TOML"},
		"MIME on Bottlerocket":     {"Bottlerocket", mimeMessage("text/plain", bottlerocket), "TOML"},
		"unquoted key with a dot":  {"Bottlerocket", edit(bottlerocket, "team =", "a.b =", 1), "TOML"},
		"taint without its colon":  {"Bottlerocket", edit(bottlerocket, ":NoSchedule", "NoSchedule", 1), "value:effect"},
		"option with an equals":    {"AL2", edit(al2, "--local-disks raid0", "--local-disks=raid0", 1), "space before their value"},
		"command in an argument":   {"AL2", edit(al2, "'c'", `"$(id)"`, 1), "command substitution"},
		"taint given twice":        {"AL2", edit(al2, ":NoSchedule", ":NoSchedule,example.com/a=b:NoSchedule", 1), "twice"},
		"unknown effect":           {"AL2", edit(al2, "NoSchedule", "Never", 1), "unknown effect"},
		"gzip on Windows":          {"Windows", zipped(windows + strings.Repeat("\n", 1000)), "<powershell>"},
		"two blocks":               {"Windows", windows + windows, "exactly one"},
		"statement after a string": {"Windows", edit(windows, "'c'", "'c'; Restart-Computer", 1), "plain text"},
		"lone typographic quote":   {"Windows", edit(windows, "'c'", "'c’d'", 1), "plain text"},
		"nothing":                  {"AL2023", "", "NodeConfig"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse(tc.family, []byte(tc.data))
			assert.ErrorContains(t, err, tc.want)
		})
	}
}

func TestLabelsThatAKubeletMayGiveItself(t *testing.T) {
	for key, want := range map[string]bool{
		"team":                             true,
		"kubernetes.io":                    true,
		"karpenter.k8s.aws/instance-cpu":   true,
		"notkubernetes.io/a":               true,
		"topology.kubernetes.io/zone":      true,
		"a.node.kubernetes.io/b":           true,
		"kubernetes.io/role":               false,
		"node-restriction.kubernetes.io/a": false,
		"kops.k8s.io/instancegroup":        false,
	} {
		assert.Equal(t, want, mayLabelItself(key), key)
	}
}

func TestPowerShellQuotesAreDoubled(t *testing.T) {
	boot, err := Parse("Windows", []byte(strings.Replace(windows, "'c'", "'a''b’’c'", 1)))
	require.NoError(t, err)
	assert.Equal(t, "a'b’c", boot.ClusterName)
}
