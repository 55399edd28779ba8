package bootstrap

import (
	"errors"
	"regexp"
	"strings"
)

var (
	powershellBlock = regexp.MustCompile(`(?is)^(.*?)<powershell>(.*)</powershell>(.*)$`)
	powershellTag   = regexp.MustCompile(`(?i)</?powershell>`)
	// PowerShell ends a single-quoted string at a typographic quote too.
	singleQuote = regexp.MustCompile("['\u2018\u2019\u201a\u201b]")
)

// renderWindows returns one <powershell> block that runs the image's bootstrap script after the user's commands. If
// the user wrote a block, what surrounds it, such as <persist>, is kept.
func renderWindows(n Node) ([]byte, error) {
	before, commands, after := "", n.UserData, ""
	if m := powershellBlock.FindStringSubmatch(n.UserData); m != nil {
		before, commands, after = m[1], m[2], m[3]
	}
	if powershellTag.MatchString(before + "\n" + commands + "\n" + after) {
		return nil, errors.New("spec.userData has an unmatched or second <powershell> tag; give plain commands or one block")
	}
	call := `& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"`
	option := func(name, value string) { call += " " + name + " " + powershellQuote(value) }
	option("-EKSClusterName", n.Cluster.Name)
	option("-APIServerEndpoint", n.Cluster.Endpoint)
	option("-Base64ClusterCA", n.Cluster.CertificateAuthority)
	option("-ServiceCIDR", n.Cluster.ServiceCIDR)
	if dns := n.clusterDNS(); len(dns) > 0 {
		option("-DNSClusterIP", dns[0])
	}
	option("-KubeletExtraArgs", n.kubeletFlags())
	if powershellTag.MatchString(call) {
		return nil, errors.New("the cluster's name or endpoint holds a <powershell> tag, which Windows user data cannot carry; change it")
	}
	// The blank line ends a last command that the user continued with a backtick.
	return []byte(before + "<powershell>\n" + strings.Trim(commands, "\r\n") + "\n\n" + call + "\n</powershell>" + after), nil
}

func powershellQuote(text string) string {
	return "'" + singleQuote.ReplaceAllString(text, "$0$0") + "'"
}
