package manifest_test

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

const savedPlan = `{"format_version":"1.2","terraform_version":"1.14.0","variables":{"password":{"value":"hunter2 \ud83d\ude00"}},"planned_values":{"root_module":{}}}`

func TestASavedPlanIsHandedOverAsText(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(savedPlan)
	require.NoError(t, err)
	const sorted = "{\n  \"applyable\": true,\n  \"format_version\": \"1.2\",\n  \"resource_changes\": []\n}\n"
	large := strings.Replace(savedPlan, "hunter2", strings.Repeat(",", 4e6+1), 1)
	for name, tc := range map[string]struct{ text, want string }{
		"as printed":                      {savedPlan, savedPlan},
		"with a byte-order mark":          {"\ufeff" + savedPlan, savedPlan},
		"as UTF-16":                       {utf16, savedPlan},
		"with its keys sorted":            {sorted, sorted},
		"over the limit on YAML's values": {large, large},
	} {
		t.Run(name, func(t *testing.T) {
			files := load(t, tc.text, manifest.Options{TerraformPlans: true})
			require.Empty(t, files.Findings)
			assert.Equal(t, []source.TerraformPlan{{File: "<stdin>", JSON: []byte(tc.want)}}, files.TerraformPlans)
		})
	}
	assert.ErrorContains(t, load(t, savedPlan, manifest.Options{}).Findings.Err(), "terraform show -json PLAN | tenon plan -f -")
}

func TestTerraformsOtherOutputIsNamedAndNeverQuoted(t *testing.T) {
	var binary strings.Builder
	archive := zip.NewWriter(&binary)
	_, err := archive.Create("tfplan")
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	for name, tc := range map[string]struct{ text, want string }{
		"a binary plan":  {binary.String(), "in its binary form"},
		"a plan's log":   {`{"@level":"info","@message":"OpenTofu 1.10.0","@module":"tofu.ui","type":"version"}` + "\n{}\n", "the log of `terraform plan -json`"},
		"a plan as text": {"a.b: Refreshing state... [id=hunter2]\n\nTerraform will perform the following actions:\n", "as text for people"},
		"a state":        {`{"format_version":"1.0","terraform_version":"1.14.0","values":{"outputs":{"a":{"value":"hunter2"}}}}`, "a Terraform state"},
		"an empty state": {`{"format_version":"1.0"}`, "a Terraform state"},
		"a state file":   {`{"version": 4, "terraform_version": "1.14.0", "lineage": "a", "resources": []}`, "a Terraform state"},
		"half a plan":    {savedPlan[:100], "cut short"},
		"a wrapped plan": {"[command]/bin/terraform-bin show -json tfplan\n" + savedPlan + "\n::debug::exitcode: 0\n", "terraform_wrapper: false"},
	} {
		t.Run(name, func(t *testing.T) {
			findings := load(t, tc.text, manifest.Options{TerraformPlans: true}).Findings
			require.Len(t, findings, 1)
			assert.Contains(t, findings[0].Message, tc.want)
			assert.Contains(t, findings[0].Message, "terraform show -json")
			assert.NotContains(t, findings[0].Message, "hunter2")
		})
	}
}
