package userdata

import (
	"errors"
	"regexp"
	"strings"
)

// singleQuotes are what PowerShell takes for a single quote: typographic ones too.
const singleQuotes = `'\x{2018}-\x{201b}`

var (
	powerShellBlock = regexp.MustCompile(`(?s)<powershell>(.*?)</powershell>`)
	// bootstrapCall matches a call of the script by path or through a variable, up to the end of its line.
	bootstrapCall = regexp.MustCompile(`(?im)^[ \t]*&[ \t]*(?:"[^"\n]*Start-EKSBootstrap\.ps1"|\$EKSBootstrapScriptFile)(.*)$`)
	// parameter matches a name and one value. A quote is escaped by doubling it.
	parameter    = regexp.MustCompile(`^[ \t]+-(\w+)[ \t]+(?:'((?:[^` + singleQuotes + `]|[` + singleQuotes + `]{2})*)'|"([^"$]*)"|([^\s'"$;|&]+))`)
	doubledQuote = regexp.MustCompile(`[` + singleQuotes + `]([` + singleQuotes + `])`)
	// redirections may follow the parameters.
	redirections = regexp.MustCompile(`^(?:\s+[\d*]>&1)*\s*$`)
)

func parseWindows(data []byte) (*Boot, error) {
	blocks := powerShellBlock.FindAllStringSubmatch(string(data), -1)
	if len(blocks) != 1 {
		return nil, errors.New("there must be exactly one <powershell> block")
	}
	continued := strings.NewReplacer("`\r\n", " ", "`\n", " ").Replace(blocks[0][1])
	call := bootstrapCall.FindStringSubmatch(continued)
	if call == nil {
		return nil, errors.New("the <powershell> block does not run Start-EKSBootstrap.ps1")
	}
	values := map[string]string{}
	rest := call[1]
	for match := parameter.FindStringSubmatch(rest); match != nil; match = parameter.FindStringSubmatch(rest) {
		values[strings.ToLower(match[1])] = doubledQuote.ReplaceAllString(match[2], "$1") + match[3] + match[4]
		rest = rest[len(match[0]):]
	}
	if !redirections.MatchString(rest) {
		return nil, errors.New("the parameters of Start-EKSBootstrap.ps1 are not plain text")
	}
	boot := &Boot{ClusterName: values["eksclustername"], Endpoint: values["apiserverendpoint"], ServiceCIDR: values["servicecidr"]}
	return boot, errors.Join(boot.setCA(values["base64clusterca"]), boot.applyFlags(values["kubeletextraargs"]))
}
