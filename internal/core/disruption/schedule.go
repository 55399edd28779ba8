package disruption

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Container images and Windows hosts have no zone database.

	"github.com/robfig/cron/v3"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// recurrence is a span of time that recurs by a local clock. It is active whenever that clock reads between a cron
// hit and the hit plus the length, so "22:00 for 8h" ends at 06:00 even on the night that the clocks change.
// To get that, cron is given local clock readings as if they were UTC, which has no gaps or repeats.
type recurrence struct {
	hits   cron.Schedule
	length time.Duration
	zone   *time.Location
}

func parseSchedule(schedule v1.Schedule) (cron.Schedule, error) {
	const advice = "use minute, hour, day, month and weekday, as in \"0 22 * * mon-fri\""
	text := string(schedule)
	if strings.Contains(text, "TZ=") || strings.HasPrefix(text, "@every") {
		return nil, errors.New(advice + ", and name the zone in timeZone")
	}
	hits, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, advice)
	}
	// Cron looks five years ahead, which from here takes in a leap day.
	if hits.Next(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("no date matches this schedule; check its day and month")
	}
	return hits, nil
}

func loadZone(name v1.TimeZone) (*time.Location, error) {
	zone, err := time.LoadLocation(string(name))
	if err != nil || name == "Local" {
		return nil, errors.New("not an IANA time zone; use one such as Europe/Berlin")
	}
	return zone, nil
}

func parseLength(length v1.Duration) (time.Duration, error) {
	if span := length.Or(0); span > 0 {
		return span, nil
	}
	return 0, errors.New("not a duration above zero; use hours, minutes and seconds, as in 1h30m")
}

// at reports whether the span is active at t. The answer stays the same at least until the time returned.
func (r recurrence) at(t time.Time) (active bool, until time.Time) {
	local := t.In(r.zone)
	_, offset := local.Zone()
	reading := t.UTC().Add(time.Duration(offset) * time.Second)
	// This is the first hit whose span has not ended.
	hit := r.hits.Next(reading.Add(-r.length))
	if hit.IsZero() {
		return false, t.Add(horizon)
	}
	active = !hit.After(reading)
	nextChange := hit
	if active {
		nextChange = r.lastHit(hit, reading).Add(r.length)
	}
	until = t.Add(nextChange.Sub(reading))
	if _, clockChange := local.ZoneBounds(); clockChange.After(t) && clockChange.Before(until) {
		return active, clockChange
	}
	return active, until
}

// lastHit returns the latest hit from first to limit. It bisects, since a schedule may hit every minute.
func (r recurrence) lastHit(first, limit time.Time) time.Time {
	for high := limit; high.Sub(first) >= time.Minute; {
		middle := first.Add(high.Sub(first) / 2)
		if hit := r.hits.Next(middle); !hit.IsZero() && !hit.After(limit) {
			first = hit
		} else {
			high = middle
		}
	}
	if hit := r.hits.Next(first); !hit.IsZero() && !hit.After(limit) {
		return hit
	}
	return first
}

func parseLocal(text v1.LocalTime, zone *time.Location) (_ time.Time, wholeDay bool, _ error) {
	if t, err := time.ParseInLocation(time.DateOnly, string(text), zone); err == nil {
		return t, true, nil
	}
	if t, err := time.ParseInLocation("2006-01-02T15:04", string(text), zone); err == nil {
		return t, false, nil
	}
	return time.Time{}, false, errors.New("use a day such as 2026-12-24, or a minute such as 2026-12-24T18:00")
}
