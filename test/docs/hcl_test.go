package docs_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/test/harness"
)

const module = `
terraform {
  required_providers {
    tenon = { source = "tenon-sh/tenon" }
  }
}
variable "unknown" {}
`

// One run of terraform validate checks every block of Tenon's provider, each in a file of its own.
func TestHCLIsValid(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("main.tf", module)
	write("cli.tfrc", fmt.Sprintf("provider_installation {\n  dev_overrides { \"tenon-sh/tenon\" = %q }\n}\n", filepath.Dir(harness.Program(t, sandbox.ProviderProgram))))

	fault := snippet{page: "fault", text: `resource "tenon_cluster_settings" "a" { limts = a.b.c }`}
	origins := map[string]snippet{}
	for _, s := range slices.Concat(snippets(t, "hcl", "terraform"), unapplied(t), []snippet{fault}) {
		file, problems := hclwrite.ParseConfig([]byte(s.text), s.String(), hcl.InitialPos)
		require.False(t, problems.HasErrors(), problems.Error())
		for _, block := range file.Body().Blocks() {
			if labels := block.Labels(); len(labels) > 0 && strings.HasPrefix(labels[0], "tenon") {
				name := fmt.Sprint("block", len(origins))
				origins[name+".tf"] = s
				write(name+".tf", standalone(block, name))
			}
		}
	}

	cmd := exec.Command(harness.Tool(t, "terraform"), "validate", "-json")
	cmd.Dir, cmd.Env = dir, []string{"TF_CLI_CONFIG_FILE=cli.tfrc", "CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true"}
	result := harness.Run(t, cmd)
	var report struct {
		Diagnostics []struct {
			Severity, Summary, Detail string
			Range                     struct{ Filename string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
	found := false
	for _, d := range report.Diagnostics {
		if origin := origins[d.Range.Filename]; origin == fault {
			found = strings.Contains(d.Detail, "limts")
		} else if d.Severity == "error" {
			t.Errorf("%s: %s: %s", origin, d.Summary, d.Detail)
		}
	}
	assert.True(t, found, "a misspelt argument is found")
}

// standalone renames a block, and makes what it takes from other blocks unknown.
func standalone(block *hclwrite.Block, name string) string {
	if labels := block.Labels(); block.Type() == "provider" {
		block.Body().SetAttributeValue("alias", cty.StringVal(name))
	} else {
		block.SetLabels([]string{labels[0], name})
	}
	isolate(block.Body())
	return string(block.BuildTokens(nil).Bytes())
}

func isolate(body *hclwrite.Body) {
	for name, attribute := range body.Attributes() {
		text := string(attribute.Expr().BuildTokens(nil).Bytes())
		for _, reference := range attribute.Expr().Variables() {
			text = strings.Replace(text, strings.TrimSpace(string(reference.BuildTokens(nil).Bytes())), "(var.unknown)", 1)
		}
		body.SetAttributeRaw(name, hclwrite.Tokens{{Bytes: []byte(text)}})
	}
	for _, block := range body.Blocks() {
		if kind := block.Type(); kind == "lifecycle" {
			body.RemoveBlock(block)
		} else {
			isolate(block.Body())
		}
	}
	body.RemoveAttribute("depends_on")
}

// unapplied returns the files of the examples that no test can apply, since they need other providers.
func unapplied(t *testing.T) (files []snippet) {
	for _, name := range append(filesUnder(t, "examples/eks", ".tf"), filesUnder(t, "examples/plan-gate", ".tf")...) {
		files = append(files, snippet{page: name, text: string(read(t, name))})
	}
	return files
}
