package userdata

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const bootstrapScript = "/etc/eks/bootstrap.sh"

func parseAL2(data []byte) (*Boot, error) {
	scripts, err := documents(data, "text/x-shellscript")
	if err != nil {
		return nil, err
	}
	problem := errors.New("no script runs " + bootstrapScript)
	for _, script := range scripts {
		args, err := bootstrapArgs(script)
		if err != nil {
			problem = err // cloud-init carries on after a script that fails.
		} else if args != nil {
			return parseBootstrapArgs(args[1:])
		}
	}
	return nil, problem
}

// bootstrapArgs returns the words of a script's first call of bootstrap.sh. It runs nothing.
func bootstrapArgs(script []byte) ([]string, error) {
	if !bytes.HasPrefix(script, []byte("#!")) {
		return nil, errors.New("a script has no #! line")
	}
	if firstLine, _, _ := bytes.Cut(script, []byte("\n")); bytes.HasSuffix(firstLine, []byte("\r")) {
		return nil, errors.New("a script's lines end with a carriage return")
	}
	file, err := syntax.NewParser().Parse(bytes.NewReader(script), "")
	if err != nil {
		return nil, fmt.Errorf("read script: %w", err)
	}
	var words []*syntax.Word
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && words == nil && len(call.Args) > 0 {
			if name, _ := expand.Literal(nil, call.Args[0]); name == bootstrapScript {
				words = call.Args
			}
		}
		return words == nil
	})
	if words == nil {
		return nil, nil
	}
	return expand.Fields(nil, words...)
}

func parseBootstrapArgs(args []string) (*Boot, error) {
	options := map[string]string{}
	var positional []string
	for len(args) > 0 {
		switch arg := args[0]; {
		case !strings.HasPrefix(arg, "--") || strings.Contains(arg, "="):
			// The script does not know --option=value, and takes it for the cluster's name.
			positional = append(positional, arg)
			args = args[1:]
		case len(args) == 1:
			return nil, fmt.Errorf("%s has no value", arg)
		default:
			options[arg] = args[1]
			args = args[2:]
		}
	}
	if len(positional) != 1 {
		return nil, fmt.Errorf("%s takes the cluster's name and options with a space before their value", bootstrapScript)
	}
	boot := &Boot{
		ClusterName: positional[0], Endpoint: options["--apiserver-endpoint"], ServiceCIDR: options["--service-ipv6-cidr"],
		RAID0: options["--local-disks"] == "raid0",
	}
	return boot, errors.Join(boot.setCA(options["--b64-cluster-ca"]), boot.applyFlags(options["--kubelet-extra-args"]))
}
