// Package events reads the notices that EventBridge puts on an SQS queue about EC2 instances.
// Queue receives the messages, and Parse turns each into notices.
package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Kind is what a notice announces.
type Kind string

// The kinds of notice.
const (
	SpotInterruption        Kind = "SpotInterruption"
	ReservationInterruption Kind = "ReservationInterruption"
	RebalanceAdvice         Kind = "RebalanceAdvice"
	ScheduledMaintenance    Kind = "ScheduledMaintenance"
	// InstanceEnding is a stop or termination that is already under way.
	InstanceEnding Kind = "InstanceEnding"
)

// warningPeriod is how far ahead EC2 warns of an interruption.
const warningPeriod = 2 * time.Minute

// Notice is news about one instance, which may be anybody's in the account.
type Notice struct {
	Kind       Kind
	InstanceID string
	// Message describes the notice for people.
	Message string
	// At is when EC2 acts, or zero where that is unknown.
	At time.Time
}

type envelope struct {
	Source     string          `json:"source"`
	DetailType string          `json:"detail-type"`
	Time       time.Time       `json:"time"`
	Detail     json.RawMessage `json:"detail"`
}

// Parse returns the notices in a message. A well-formed event that calls for no action has none.
func Parse(body string) ([]Notice, error) {
	var e envelope
	if err := json.Unmarshal([]byte(body), &e); err != nil {
		return nil, fmt.Errorf("not an EventBridge event: %w", err)
	}
	switch {
	case e.Source == "" || e.DetailType == "":
		return nil, errors.New("not an EventBridge event: source or detail-type is missing")
	case e.Source == "aws.ec2":
		return e.instanceNotice()
	case e.Source == "aws.health" && e.DetailType == "AWS Health Event":
		return e.healthNotices()
	}
	return nil, nil
}

func (e envelope) instanceNotice() ([]Notice, error) {
	var detail struct {
		InstanceID string `json:"instance-id"`
		State      string `json:"state"`
	}
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return nil, fmt.Errorf("read the event's detail: %w", err)
	}
	var n Notice
	switch e.DetailType {
	case "EC2 Spot Instance Interruption Warning":
		n = Notice{Kind: SpotInterruption, Message: "EC2 is reclaiming the spot instance", At: e.Time.Add(warningPeriod)}
	case "EC2 Capacity Reservation Instance Interruption Warning":
		n = Notice{Kind: ReservationInterruption, Message: "EC2 is reclaiming the capacity reservation", At: e.Time.Add(warningPeriod)}
	case "EC2 Instance Rebalance Recommendation":
		n = Notice{Kind: RebalanceAdvice, Message: "EC2 advises that the spot instance is at risk of interruption"}
	case "EC2 Instance State-change Notification":
		switch detail.State {
		case "stopping", "stopped", "shutting-down", "terminated":
			n = Notice{Kind: InstanceEnding, Message: "the instance is " + detail.State, At: e.Time}
		default:
			return nil, nil
		}
	default:
		return nil, nil
	}
	n.InstanceID = detail.InstanceID
	if n.InstanceID == "" || e.Time.IsZero() {
		return nil, fmt.Errorf("%s lacks its instance-id or time", e.DetailType)
	}
	return []Notice{n}, nil
}

func (e envelope) healthNotices() ([]Notice, error) {
	var detail struct {
		Service   string `json:"service"`
		Category  string `json:"eventTypeCategory"`
		Code      string `json:"eventTypeCode"`
		Status    string `json:"statusCode"`
		StartTime string `json:"startTime"`
		Entities  []struct {
			Value string `json:"entityValue"`
		} `json:"affectedEntities"`
	}
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return nil, fmt.Errorf("read the event's detail: %w", err)
	}
	if detail.Service != "EC2" || detail.Category != "scheduledChange" || detail.Status == "closed" {
		return nil, nil
	}
	// The day of the month comes with and without a leading zero. Without a time, the node is still replaced.
	at, _ := time.Parse("Mon, 2 Jan 2006 15:04:05 MST", detail.StartTime)
	var notices []Notice
	for _, entity := range detail.Entities {
		if strings.HasPrefix(entity.Value, "i-") {
			notices = append(notices, Notice{
				Kind: ScheduledMaintenance, InstanceID: entity.Value, At: at.UTC(),
				Message: fmt.Sprintf("EC2 has scheduled maintenance (%.100s)", detail.Code),
			})
		}
	}
	return notices, nil
}
