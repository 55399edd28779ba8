package events

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func event(source, detailType, detail string) string {
	return fmt.Sprintf(`{"version":"0","source":%q,"detail-type":%q,"time":"2026-08-01T12:00:00Z","detail":%s}`, source, detailType, detail)
}

func health(service, category, status, start string) string {
	return event("aws.health", "AWS Health Event", fmt.Sprintf(`{"service":%q,"eventTypeCategory":%q,"statusCode":%q,"startTime":%q,
		"eventTypeCode":"AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED",
		"affectedEntities":[{"entityValue":"i-1"},{"entityValue":"vol-1"},{"entityValue":"i-2"}]}`, service, category, status, start))
}

func TestParseTurnsEventsIntoNotices(t *testing.T) {
	const stateChange = "EC2 Instance State-change Notification"
	noon := time.Date(2026, 8, 1, 12, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		body string
		kind Kind
		ids  []string
		at   time.Time
	}{
		"a spot warning gives two minutes": {
			event("aws.ec2", "EC2 Spot Instance Interruption Warning", `{"instance-id":"i-1","instance-action":"terminate"}`),
			SpotInterruption, []string{"i-1"}, noon.Add(2 * time.Minute)},
		"so does a reclaimed reservation": {
			event("aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning", `{"instance-id":"i-1"}`),
			ReservationInterruption, []string{"i-1"}, noon.Add(2 * time.Minute)},
		"rebalance advice has no time": {
			event("aws.ec2", "EC2 Instance Rebalance Recommendation", `{"instance-id":"i-1"}`), RebalanceAdvice, []string{"i-1"}, time.Time{}},
		"a stop is already happening": {event("aws.ec2", stateChange, `{"instance-id":"i-1","state":"stopping"}`), InstanceEnding, []string{"i-1"}, noon},
		"maintenance names several instances": {
			health("EC2", "scheduledChange", "upcoming", "Sat, 1 Aug 2026 12:00:00 GMT"), ScheduledMaintenance, []string{"i-1", "i-2"}, noon},
		"maintenance at an unreadable time": {health("EC2", "scheduledChange", "upcoming", "soon"), ScheduledMaintenance, []string{"i-1", "i-2"}, time.Time{}},
		"a start is no news":                {body: event("aws.ec2", stateChange, `{"instance-id":"i-1","state":"running"}`)},
		"finished maintenance is no news":   {body: health("EC2", "scheduledChange", "closed", "")},
		"another service is no news":        {body: health("RDS", "scheduledChange", "upcoming", "")},
		"another category is no news":       {body: health("EC2", "accountNotification", "open", "")},
		"another source is no news":         {body: event("my.app", stateChange, `{"instance-id":"i-1","state":"stopped"}`)},
	} {
		t.Run(name, func(t *testing.T) {
			notices, err := Parse(tc.body)
			require.NoError(t, err)
			require.Len(t, notices, len(tc.ids))
			for i, n := range notices {
				assert.Equal(t, Notice{Kind: tc.kind, InstanceID: tc.ids[i], At: tc.at, Message: n.Message}, n)
				assert.NotEmpty(t, n.Message)
			}
		})
	}
}

func TestParseRefusesMalformedMessages(t *testing.T) {
	const warning = "EC2 Spot Instance Interruption Warning"
	for _, body := range []string{
		"", "hello", "null", "[]", "{}",
		event("aws.ec2", warning, `{}`),
		event("aws.ec2", warning, `{"instance-id":7}`),
		event("aws.health", "AWS Health Event", `"text"`),
		`{"source":"aws.ec2","detail-type":"` + warning + `","detail":{"instance-id":"i-1"}}`,
	} {
		notices, err := Parse(body)
		assert.Error(t, err, body)
		assert.Empty(t, notices, body)
	}
}
