package disruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return t
}

func poolWith(d v1.Disruption) *v1.NodePool {
	return &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "default"}, Spec: v1.NodePoolSpec{Disruption: d}}
}

func only(reasons ...v1.DisruptionReason) []v1.DisruptionReason { return reasons }

func TestScheduledBudgetsByReason(t *testing.T) {
	pool := poolWith(v1.Disruption{Budgets: []v1.Budget{
		{Nodes: "2"},
		{Nodes: "1", Schedule: "0 7 * * *", Duration: "20h", Reasons: only(v1.ReasonEmpty, v1.ReasonDrifted)},
		{Nodes: "0", Schedule: "0 7 * * *", Duration: "20h", Reasons: only(v1.ReasonUnderutilized)},
	}})
	for clock, want := range map[string][3]int{"12:00": {1, 1, 0}, "04:00": {2, 2, 2}, "02:59": {1, 1, 0}, "03:00": {2, 2, 2}, "07:00": {1, 1, 0}} {
		var got [3]int
		for i, reason := range only(v1.ReasonEmpty, v1.ReasonDrifted, v1.ReasonUnderutilized) {
			got[i] = Concurrency(pool, nil, reason, 10, at("2026-06-01 "+clock))
		}
		assert.Equal(t, want, got, clock)
	}
}

func TestConcurrency(t *testing.T) {
	for name, tc := range map[string]struct {
		pool, cluster []v1.Budget
		want          int
	}{
		"defaults to a tenth, rounded up":        {want: 3},
		"takes the smallest":                     {pool: []v1.Budget{{Nodes: "50%"}, {Nodes: "4"}}, want: 4},
		"heeds the cluster":                      {pool: []v1.Budget{{Nodes: "4"}}, cluster: []v1.Budget{{Nodes: "2"}}, want: 2},
		"gives another reason the default":       {pool: []v1.Budget{{Nodes: "1", Reasons: only(v1.ReasonEmpty)}}, want: 3},
		"reads the schedule in its zone":         {pool: []v1.Budget{{Nodes: "1", Schedule: "0 21 * * *", Duration: "1h", TimeZone: "Asia/Tokyo"}}, want: 1},
		"reads a schedule without a zone in UTC": {pool: []v1.Budget{{Nodes: "1", Schedule: "0 21 * * *", Duration: "1h"}}, want: 3},
	} {
		t.Run(name, func(t *testing.T) {
			settings := &v1.ClusterSettings{Spec: v1.ClusterSettingsSpec{Disruption: v1.ClusterDisruption{Budgets: tc.cluster}}}
			assert.Equal(t, tc.want, Concurrency(poolWith(v1.Disruption{Budgets: tc.pool}), settings, v1.ReasonDrifted, 21, at("2026-06-01 12:30")))
		})
	}
}

func TestNextOpening(t *testing.T) {
	nights := []v1.Window{{Schedule: "0 22 * * *", Duration: "8h", TimeZone: "Europe/Berlin"}}
	early := []v1.Window{{Schedule: "0 2 * * *", Duration: "2h", TimeZone: "Europe/Berlin"}}
	holidays := []v1.Freeze{{Start: "2026-12-24", End: "2026-12-26", TimeZone: "Europe/Berlin"}}
	for name, tc := range map[string]struct {
		pool, cluster v1.Restrictions
		pause         string
		now, want     string
		held          string
	}{
		"opens at the local hour in winter":       {pool: v1.Restrictions{Windows: nights}, now: "2026-01-10 12:00", want: "2026-01-10 21:00", held: BlockedByWindow},
		"opens at the local hour in summer":       {pool: v1.Restrictions{Windows: nights}, now: "2026-07-10 12:00", want: "2026-07-10 20:00", held: BlockedByWindow},
		"has closed at 06:00 after a short night": {pool: v1.Restrictions{Windows: nights}, now: "2026-03-29 04:00", want: "2026-03-29 20:00", held: BlockedByWindow},
		"is open at 05:59 after a long night":     {pool: v1.Restrictions{Windows: nights}, now: "2026-10-25 04:59", want: "2026-10-25 04:59"},
		"opens when its hour is skipped":          {pool: v1.Restrictions{Windows: early}, now: "2026-03-28 12:00", want: "2026-03-29 01:00", held: BlockedByWindow},
		"leaves other reasons free": {pool: v1.Restrictions{Windows: []v1.Window{{Schedule: "@monthly", Duration: "1h", Reasons: only(v1.ReasonEmpty)}}},
			now: "2026-01-10 12:00", want: "2026-01-10 12:00"},
		"includes a freeze's last day":     {cluster: v1.Restrictions{Freezes: holidays}, now: "2026-12-23 23:00", want: "2026-12-26 23:00", held: BlockedByFreeze},
		"is open until the freeze starts":  {cluster: v1.Restrictions{Freezes: holidays}, now: "2026-12-23 22:59", want: "2026-12-23 22:59"},
		"skips the windows in a freeze":    {pool: v1.Restrictions{Windows: early}, cluster: v1.Restrictions{Freezes: holidays}, now: "2026-12-23 12:00", want: "2026-12-27 01:00", held: BlockedByWindow},
		"needs both pool and cluster open": {pool: v1.Restrictions{Windows: nights}, cluster: v1.Restrictions{Windows: early}, now: "2026-01-10 12:00", want: "2026-01-11 01:00", held: BlockedByWindow},
		"never opens where they never meet": {pool: v1.Restrictions{Windows: early}, cluster: v1.Restrictions{Windows: []v1.Window{{Schedule: "0 12 * * *", Duration: "1h"}}},
			now: "2026-01-10 12:00", held: BlockedByWindow},
		"stays paused by field":        {cluster: v1.Restrictions{Paused: true}, now: "2026-01-10 12:00", held: BlockedByPause},
		"stays paused by annotation":   {pause: "true", now: "2026-01-10 12:00", held: BlockedByPause},
		"pauses on an unreadable time": {pause: "tomorrow", now: "2026-01-10 12:00", held: BlockedByPause},
		"ends a timed pause":           {pause: "2026-01-10T14:00:00Z", now: "2026-01-10 12:00", want: "2026-01-10 14:00", held: BlockedByPause},
		"shuts on a bad schedule":      {pool: v1.Restrictions{Windows: []v1.Window{{Schedule: "0 0 30 2 *", Duration: "1h"}}}, now: "2026-01-10 12:00", held: BlockedByInvalidRules},
	} {
		t.Run(name, func(t *testing.T) {
			pool := poolWith(v1.Disruption{Restrictions: tc.pool})
			if tc.pause != "" {
				pool.Annotations = map[string]string{v1.AnnotationPaused: tc.pause}
			}
			settings := &v1.ClusterSettings{Spec: v1.ClusterSettingsSpec{Disruption: v1.ClusterDisruption{Restrictions: tc.cluster}}}
			got, ok := NextOpening(pool, settings, v1.ReasonDrifted, at(tc.now))
			require.Equal(t, tc.want != "", ok)
			if ok {
				assert.Equal(t, at(tc.want), got.UTC())
			}
			if hold := Restriction(pool, settings, v1.ReasonDrifted, at(tc.now)); tc.held == "" {
				assert.Nil(t, hold)
			} else {
				assert.Equal(t, tc.held, hold.Reason)
			}
		})
	}
}

// The oracle reads the local clock, as a person would.
func TestRecurrenceFollowsTheLocalClock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]v1.TimeZone{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"}).Draw(t, "zone")
		opens := rapid.IntRange(0, 47).Draw(t, "half hour") * 30
		length := rapid.IntRange(1, 47).Draw(t, "length") * 30
		var errs fieldErrors
		span := errs.parseRecurrence(nil, v1.Schedule(time.Time{}.Add(time.Duration(opens)*time.Minute).Format("4 15 * * *")),
			v1.Duration((time.Duration(length) * time.Minute).String()), zone)
		require.Empty(t, errs)
		oracle := func(t time.Time) bool {
			local := t.In(span.zone)
			return (local.Hour()*60+local.Minute()-opens+1440)%1440 < length
		}
		day := rapid.SampledFrom([]string{"03-07", "03-28", "04-04", "10-03", "10-24", "10-31"}).Draw(t, "day")
		now := at("2026-" + day + " 00:00").Add(time.Duration(rapid.IntRange(0, 48*3600).Draw(t, "second")) * time.Second)
		active, until := span.at(now)
		require.True(t, until.After(now))
		for probe := now; probe.Before(until); probe = probe.Add(10 * time.Minute) {
			require.Equal(t, oracle(probe), active, probe)
		}
		require.Equal(t, oracle(until.Add(-time.Second)), active)
	})
}

func TestValidateNamesTheField(t *testing.T) {
	window := func(w v1.Window) v1.Disruption {
		return v1.Disruption{Restrictions: v1.Restrictions{Windows: []v1.Window{w}}}
	}
	freeze := func(f v1.Freeze) v1.Disruption {
		return v1.Disruption{Restrictions: v1.Restrictions{Freezes: []v1.Freeze{f}}}
	}
	for _, tc := range []struct {
		in   v1.Disruption
		want string
	}{
		{v1.Disruption{Budgets: []v1.Budget{{}, {Nodes: "101%"}}}, "budgets[1].nodes"},
		{v1.Disruption{Budgets: []v1.Budget{{Nodes: "-1"}}}, "budgets[0].nodes"},
		{v1.Disruption{Budgets: []v1.Budget{{Per: "0s"}}}, "budgets[0].per"},
		{v1.Disruption{Budgets: []v1.Budget{{Schedule: "@daily"}}}, "budgets[0].duration"},
		{window(v1.Window{Schedule: "0 25 * * *", Duration: "1h"}), "windows[0].schedule"},
		{window(v1.Window{Schedule: "0 0 30 2 *", Duration: "1h"}), "windows[0].schedule"},
		{window(v1.Window{Schedule: "TZ=UTC", Duration: "1h"}), "windows[0].schedule"},
		{window(v1.Window{Schedule: "@every 1h", Duration: "1h"}), "windows[0].schedule"},
		{window(v1.Window{Schedule: "@daily", Duration: "1hr"}), "windows[0].duration"},
		{window(v1.Window{Schedule: "@daily", Duration: "1h", TimeZone: "Europe/Berln"}), "windows[0].timeZone"},
		{window(v1.Window{Schedule: "@daily", Duration: "1h", TimeZone: "Local"}), "windows[0].timeZone"},
		{freeze(v1.Freeze{Start: "2026-02-30", End: "2026-03-01"}), "freezes[0].start"},
		{freeze(v1.Freeze{Start: "2026-03-02", End: "2026-03-01"}), "freezes[0].end"},
	} {
		errs := Validate(&poolWith(tc.in).Spec)
		if assert.Len(t, errs, 1, tc.want) {
			assert.Equal(t, "spec.disruption."+tc.want, errs[0].Field)
		}
	}
}

func TestWarnsOfABudgetThatSaysNothingOfOtherTimes(t *testing.T) {
	mondays := v1.Budget{Nodes: "35%", Schedule: "0 1 * * mon", Duration: "4h"}
	warnings := Warnings(&poolWith(v1.Disruption{Budgets: []v1.Budget{mondays}}).Spec)
	require.Len(t, warnings, 1)
	assert.Regexp(t, `^spec.disruption.budgets\[0\].schedule: .*the default of 10% applies.*spec.disruption.windows`, warnings[0])

	for name, d := range map[string]v1.Disruption{
		"beside a standing budget": {Budgets: []v1.Budget{mondays, {Nodes: "1"}}},
		"beside a window":          {Budgets: []v1.Budget{mondays}, Restrictions: v1.Restrictions{Windows: []v1.Window{{Schedule: "0 1 * * mon", Duration: "4h"}}}},
		"where day and night meet": {Budgets: []v1.Budget{{Schedule: "0 8 * * *", Duration: "12h"}, {Schedule: "0 20 * * *", Duration: "12h"}}},
	} {
		assert.Empty(t, Warnings(&poolWith(d).Spec), name)
	}
}

func TestWarnsOfLifetimesThatDefeatBudgets(t *testing.T) {
	spec := v1.NodePoolSpec{Template: v1.NodeTemplate{Spec: v1.NodeTemplateSpec{ExpireAfter: "720h", MaxLifetime: "24h", ExpiryJitter: "400h"}}}
	warnings := Warnings(&spec)
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0], "maxLifetime")
	assert.Contains(t, warnings[1], "expiryJitter")
}
