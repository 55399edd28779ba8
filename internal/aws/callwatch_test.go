package aws

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
)

func TestACallWithoutAnAnswerIsToldOfUntilOneIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		w := NewCallWatch(funcr.New(func(_, line string) { logged.WriteString(line) }, funcr.Options{}))
		call := func(action string, takes time.Duration, err error) {
			assert.Equal(t, err, w.Around(t.Context(), action, func() error {
				time.Sleep(takes)
				return err
			}))
		}
		call("sqs:ReceiveMessage", longPoll, nil)
		assert.Empty(t, logged.String(), "a long poll is not slow")

		go call("ec2:CreateFleet", RequestTimeout, context.DeadlineExceeded)
		time.Sleep(slowAfter + time.Second)
		want := []string{"AWS has not answered ec2:CreateFleet since 2000-01-01T00:00:20Z"}
		assert.Equal(t, want, w.Slow())
		time.Sleep(RequestTimeout)
		assert.Equal(t, want, w.Slow(), "a timeout is no answer")
		assert.Contains(t, logged.String(), "ec2:CreateFleet")

		call("ec2:CreateFleet", time.Second, nil)
		assert.Empty(t, w.Slow())
	})
}
