package loop

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
)

func TestAnEventIsRecordedWhenItIsNewOrAboutToExpire(t *testing.T) {
	var d EventDeduplicator
	recorded := func(elapsed time.Duration, all ...Event) int {
		recorder := events.NewFakeRecorder(len(all))
		d.Record(recorder, all, 1, time.Unix(0, 0).Add(elapsed))
		return len(recorder.Events)
	}
	a := Event{Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "a"}}, Message: "no room"}
	b := Event{Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "b"}}, Message: "no room"}
	changed := Event{Object: a.Object, Message: "no zone"}

	assert.Equal(t, 1, recorded(0, a, b), "the limit holds")
	assert.Equal(t, 1, recorded(0, a, b), "the event over the limit follows")
	assert.Zero(t, recorded(repeatEventAfter, a, b, changed), "only an object's first event counts")
	assert.Equal(t, 1, recorded(time.Hour, a), "an old event is repeated")
	assert.Equal(t, 1, recorded(time.Hour, changed), "a new message is recorded")
	assert.Zero(t, recorded(time.Hour))
	assert.Equal(t, 1, recorded(time.Hour, changed), "a problem that returns is new")
}

func TestAnotherCauseStartsAnotherSeriesAndAnotherCountDoesNot(t *testing.T) {
	assert.NotEqual(t, seriesOf("there is no NodePool"), seriesOf("pool main has a limit of 4"))
	assert.Equal(t, seriesOf("12 is in use"), seriesOf("8 is in use"))
}

func TestAWarningIsLoggedAboveInfo(t *testing.T) {
	var out strings.Builder
	log := logr.FromSlogHandler(slog.NewTextHandler(&out, nil)).WithValues("controller", "drain")
	LogEvent(log, corev1.EventTypeWarning, "DrainBlocked", "node", "n")
	LogEvent(log, corev1.EventTypeNormal, "Draining")
	assert.Contains(t, out.String(), "level=WARN msg=DrainBlocked controller=drain node=n")
	assert.Contains(t, out.String(), "level=INFO msg=Draining")
}
