package loop

import (
	"testing"
	"time"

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
