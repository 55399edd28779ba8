package chart_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/tenon-sh/tenon/test/harness"
)

var (
	metricName      = regexp.MustCompile(`tenon_\w+`)
	histogramSuffix = regexp.MustCompile(`_(bucket|sum|count)$`)
	// labelUse finds labels in a matcher, a grouping, an alert's text and a panel's legend.
	labelUse = regexp.MustCompile(`(\w+)(?:=~|!=|=)"|by \(([\w, ]+)\)|\$labels\.(\w+)|\{\{(\w+)\}\}`)
	word     = regexp.MustCompile(`\w+`)
	// described finds a metric's name and labels in what prometheus.Desc prints, its only accessor.
	described = regexp.MustCompile(`fqName: "(\w+)".* constLabels: \{(\w+)=.* variableLabels: \{(.*)\}\}`)
)

// exportedLabels returns the labels of every metric that a leading controller has registered.
func exportedLabels(h *harness.Test) map[string][]string {
	h.Until("the controller to lead", h.Controller.Leading)
	descriptions := make(chan *prometheus.Desc)
	go func() {
		defer close(descriptions)
		h.Controller.Metrics.Describe(descriptions)
	}()
	labels := map[string][]string{}
	for description := range descriptions {
		if match := described.FindStringSubmatch(description.String()); match != nil {
			labels[match[1]] = word.FindAllString(match[2]+" "+match[3]+" le", -1)
		}
	}
	return labels
}

// queries returns each query of the alerts and the dashboard, with the text that is filled from its result.
func queries(t *testing.T) []string {
	read := func(name string, into any) {
		data, err := os.ReadFile(filepath.Join(harness.Root(t), "charts", "tenon", "files", name))
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(data, into))
	}
	var alerts struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary, Description string }
			}
		}
	}
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	read("alerts.yaml", &alerts)
	read("dashboard.json", &dashboard)
	var all []string
	for _, rule := range alerts.Groups[0].Rules {
		all = append(all, rule.Expr+" # "+rule.Annotations.Summary+" "+rule.Annotations.Description)
	}
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, target.Expr+" # "+target.LegendFormat)
		}
	}
	return all
}

func TestAlertsAndDashboardUseExportedMetrics(t *testing.T) {
	t.Parallel()
	exported := exportedLabels(suite.Test(t))
	for _, query := range queries(t) {
		var used []string
		for _, match := range labelUse.FindAllStringSubmatch(query, -1) {
			for _, group := range match[1:] {
				used = slices.Concat(used, word.FindAllString(group, -1))
			}
		}
		names := metricName.FindAllString(query, -1)
		assert.NotEmpty(t, names, query)
		for _, name := range names {
			labels, ok := exported[histogramSuffix.ReplaceAllString(name, "")]
			if assert.True(t, ok, "%s is not exported; it is used in %s", name, query) {
				assert.Subset(t, labels, used, "labels of %s in %s", name, query)
			}
		}
	}
}
