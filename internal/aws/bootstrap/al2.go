package bootstrap

import (
	"errors"
	"slices"
	"strings"

	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// renderAL2 returns a MIME archive that runs the image's bootstrap script after the user's parts.
func renderAL2(n Node) ([]byte, error) {
	parts, err := userParts(n.UserData)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(parts, func(p part) bool { return p.is(typeNodeConfig) }) {
		return nil, errors.New("spec.userData holds a NodeConfig, which AL2 does not read; use a shell script, or move to AL2023")
	}
	command := []string{"/etc/eks/bootstrap.sh", shellQuote(n.Cluster.Name)}
	option := func(name, value string) { command = append(command, name, shellQuote(value)) }
	option("--apiserver-endpoint", n.Cluster.Endpoint)
	option("--b64-cluster-ca", n.Cluster.CertificateAuthority)
	if catalog.IPv6(n.Cluster) {
		option("--ip-family", "ipv6")
		option("--service-ipv6-cidr", n.Cluster.ServiceCIDR)
	}
	if dns := n.clusterDNS(); len(dns) > 0 {
		option("--dns-cluster-ip", dns[0])
	}
	if n.RAID0 {
		option("--local-disks", "raid0")
	}
	option("--use-max-pods", "false")
	option("--kubelet-extra-args", n.kubeletFlags())
	return writeArchive(append(parts, newPart(typeScript, "#!/bin/bash\nset -e\n"+strings.Join(command, " ")+"\n")))
}

func shellQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
