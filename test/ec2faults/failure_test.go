package ec2faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func TestFailedCallsLaunchEachNodeOnce(t *testing.T) {
	t.Parallel()
	for _, kind := range []awssim.FaultKind{awssim.ServerError, awssim.Throttled, awssim.LostReply} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "m5.large")
			s.AWS.Inject(awssim.Fault{Kind: kind, Action: "ec2:CreateFleet", Mentions: s.Name, Times: 2})
			s.start(4)
			s.settle(4, corev1.LabelTopologyZone)
			s.assertNoFailedStart()
		})
	}
}

func TestARefusedReplayDoesNotSettleALaunch(t *testing.T) {
	t.Parallel()
	s := newScene(t, "m5.large")
	s.AWS.Inject(awssim.Fault{Kind: awssim.LostReply, Action: "ec2:CreateFleet", Mentions: s.Name, Times: 1})
	s.AWS.Inject(awssim.Fault{Kind: awssim.Throttled, Action: "ec2:CreateFleet", Mentions: s.Name, Times: 1})
	s.start(2)
	s.settle(2, corev1.LabelTopologyZone)
}

func TestPassingErrorsInsideA200AreRetried(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"RequestLimitExceeded", "InternalError", "Unavailable"} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "m5.large")
			lift := s.sellOut(awssim.Shortage{Code: code})
			s.start(1)
			s.Until("the error", func() bool { return s.refusals(code) > 0 })
			lift()
			s.settle(1, corev1.LabelTopologyZone)
			s.assertNoFailedStart()
		})
	}
}

func TestFaultsAreReportedAndAreNoShortage(t *testing.T) {
	t.Parallel()
	for code, report := range map[string]string{
		"UnauthorizedOperation": "AWS denied ec2:CreateFleet",
		"PendingVerification":   "PendingVerification",
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "m5.large")
			lift := s.sellOut(awssim.Shortage{Code: code})
			s.start(1)
			s.waitReport(report)
			lift()
			s.settle(1, corev1.LabelTopologyZone)
		})
	}
}

func TestADeniedTemplateIsReportedByAction(t *testing.T) {
	t.Parallel()
	s := newScene(t, "m5.large")
	lift := s.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:CreateLaunchTemplate", Mentions: s.Name})
	s.start(1)
	s.waitReport("AWS denied ec2:CreateLaunchTemplate")
	lift()
	s.settle(1, corev1.LabelTopologyZone)
}

func TestADeregisteredImageIsReported(t *testing.T) {
	t.Parallel()
	s := newScene(t, "m5.large")
	image := s.UseNewImage(s.class, awssim.ImageFault{})
	s.start(1)
	s.WaitClaims(s.Name, 1)
	s.AWS.DeleteImage(image)
	s.grow(2)
	s.waitReport(image)
	assert.Len(t, s.Instances(s.Name), 1, "the node that runs is kept")
}

func TestTemplatesAreRemadeAfterALostReplyOrADeletion(t *testing.T) {
	t.Parallel()
	s := newScene(t, "m5.large")
	s.AWS.Inject(awssim.Fault{Kind: awssim.LostReply, Action: "ec2:CreateLaunchTemplate", Mentions: s.Name, Times: 1})
	s.start(1)
	s.WaitClaims(s.Name, 1)
	s.AWS.DeleteLaunchTemplate(s.everLaunched()[0].TemplateID)
	s.grow(2)
	s.settle(2, corev1.LabelTopologyZone)
	s.assertNoFailedStart()
}

func TestAnInstanceThatDiesAtOnceIsExplainedAndReplaced(t *testing.T) {
	t.Parallel()
	for reason, report := range map[string]string{"Client.InternalError": "KMS key", "Client.VolumeLimitExceeded": "EBS quota"} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "m5.large")
			lift := s.AWS.FailAfterLaunch(awssim.BootFailure{Reason: reason, Launches: s.own(awssim.Launches{})})
			s.start(1)
			s.waitShortfall(report)
			lift()
			s.WaitClaims(s.Name, 1)
			assert.Len(t, s.Instances(s.Name), 1)

			// How many instances died depends on when the fault was lifted. The pauses between them do not.
			launched := s.everLaunched()
			require.GreaterOrEqual(t, len(launched), 2)
			pause := 5 * time.Second
			for i, next := range launched[1:] {
				assert.GreaterOrEqual(t, next.LaunchedAt.Sub(launched[i].LaunchedAt), pause, "the pause after failure %d", i+1)
				pause *= 2
			}
		})
	}
}

func TestAProtectedInstanceSparesNoOthers(t *testing.T) {
	t.Parallel()
	s := newScene(t, "m5.large")
	s.start(4)
	s.WaitClaims(s.Name, 4)
	protected := s.Instances(s.Name)[0].ID
	require.NoError(t, s.AWS.EditInstance(protected, func(i *awssim.Instance) { i.Protected = true }))
	s.grow(0)
	// News of the claims can overtake news of the pool, and they would be replaced.
	s.WaitFor(s.pool, "the controller to see the edit", func() bool { return s.pool.Judged(nil) })
	for _, claim := range s.Claims(s.Name) {
		s.Delete(&claim)
	}
	s.Until("the others to go", func() bool { return len(s.Instances(s.Name)) == 1 && len(s.Claims(s.Name)) == 1 })
	assert.Contains(t, s.Claims(s.Name)[0].Finalizers, v1.Finalizer)

	require.NoError(t, s.AWS.EditInstance(protected, func(i *awssim.Instance) { i.Protected = false }))
	s.WaitClaims(s.Name, 0)
	assert.Empty(t, s.Instances(s.Name))
}

func TestAnInstanceAtTheTagLimitHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := newScene(t, "m5.large")
	s.start(2)
	s.WaitClaims(s.Name, 2)
	full, other := s.Instances(s.Name)[0].ID, s.Instances(s.Name)[1].ID
	edit := func(change func(tags map[string]string)) {
		require.NoError(t, s.AWS.EditInstance(full, func(i *awssim.Instance) { change(i.Tags) }))
	}
	edit(func(tags map[string]string) {
		for i := 0; len(slices.DeleteFunc(slices.Collect(maps.Keys(tags)), func(key string) bool { return strings.HasPrefix(key, "aws:") })) < aws.MaxTags; i++ {
			tags[fmt.Sprint("outside-", i)] = ""
		}
	})
	s.Update(s.class, func() { s.class.Spec.Tags = map[string]string{"team": "a"} })
	s.waitShortfall(full + " would have over the 50 tags")
	s.Until("the other instance to be tagged", func() bool { return s.AWS.Tags(other)["team"] == "a" })

	edit(func(tags map[string]string) { delete(tags, "outside-0") })
	s.Until("the full one to be tagged", func() bool { return s.AWS.Tags(full)["team"] == "a" })
	assert.Len(t, s.everLaunched(), 2)
}
