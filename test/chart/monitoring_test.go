package chart_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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
	// described finds a metric's name, help and labels in what prometheus.Desc prints, its only accessor.
	described = regexp.MustCompile(`fqName: "(\w+)", help: "(.*?)", .*constLabels: \{cluster="[^"]*"(?:,(\w+)=)?.* variableLabels: \{(.*)\}\}`)
)

var update = flag.Bool("update", false, "write the metric reference")

type metric struct {
	help string
	// labels leaves out cluster, which all have.
	labels []string
}

// exportedMetrics returns, by name, those that a leading controller has registered.
func exportedMetrics(h *harness.Test) map[string]metric {
	h.Until("the controller to lead", h.Controller.Leading)
	descriptions := make(chan *prometheus.Desc)
	go func() {
		defer close(descriptions)
		h.Controller.Metrics.Describe(descriptions)
	}()
	metrics := map[string]metric{}
	for description := range descriptions {
		if match := described.FindStringSubmatch(description.String()); match != nil {
			metrics[match[1]] = metric{match[2], word.FindAllString(match[3]+" "+match[4], -1)}
		}
	}
	return metrics
}

func TestTheMetricReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	page := "<!-- Written by go test ./test/chart -run MetricReference -update. Edit the source instead. -->\n\n# Metric reference\n\n" +
		"`tenon controller --listen` and `provider-tenon --listen` serve these at `/metrics`. All have the label `cluster`, and all but " +
		"`tenon_leader` come from the leader alone. Names that end in `_total` are counters, those in `_duration_seconds` histograms, and the rest gauges.\n\n" +
		"| Metric | Labels | Meaning |\n|---|---|---|\n"
	metrics := exportedMetrics(suite.Test(t))
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		page += fmt.Sprintf("| `%s` | %s | %s |\n", name, strings.Join(metrics[name].labels, ", "), metrics[name].help)
	}
	path := filepath.Join(harness.Root(t), "docs", "reference", "metrics.md")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o644))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, page, string(written), "run this test with -update")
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
	exported := exportedMetrics(suite.Test(t))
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
			m, ok := exported[histogramSuffix.ReplaceAllString(name, "")]
			if assert.True(t, ok, "%s is not exported; it is used in %s", name, query) {
				assert.Subset(t, append([]string{"cluster", "le"}, m.labels...), used, "labels of %s in %s", name, query)
			}
		}
	}
}
