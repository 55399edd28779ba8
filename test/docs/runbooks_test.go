package docs_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/tenon-sh/tenon/test/harness"
)

var (
	quotedCommand = regexp.MustCompile("`(tenon [^`]*)`")
	labelValue    = regexp.MustCompile(`\{\{.*?\}\}`)
)

// TestCommandsExist checks the commands in the runbooks themselves, as in every other page.
func TestEachAlertLinksToARunbookAndNamesCommandsThatExist(t *testing.T) {
	t.Parallel()
	var alerts struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(read(t, "charts/tenon/files/alerts.yaml"), &alerts))
	s := &shell{t: t, programs: map[string]string{"tenon": harness.Program(t, "tenon")}, helps: map[string]string{}}
	var linked []string
	for _, group := range alerts.Groups {
		for _, rule := range group.Rules {
			page := "docs/runbooks/" + rule.Alert + ".md"
			linked = append(linked, page)
			assert.Equal(t, "https://github.com/tenon-sh/tenon/blob/main/"+page, rule.Annotations["runbook_url"])
			assert.NotEmpty(t, parse(page, read(t, page), "sh"), "%s has no command to start with", page)
			assert.Contains(t, string(read(t, "docs/monitoring.md")), strings.TrimPrefix(page, "docs/"))
			for _, match := range quotedCommand.FindAllStringSubmatch(rule.Annotations["description"], -1) {
				assert.NoError(t, s.checkMention(snippet{text: labelValue.ReplaceAllString(match[1], "NAME")}), rule.Alert)
			}
		}
	}
	assert.ElementsMatch(t, linked, filesUnder(t, "docs/runbooks", ".md"))
	assert.Subset(t, pages(t), linked)
}
