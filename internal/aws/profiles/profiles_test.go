package profiles_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

func identity(uid string) aws.Identity {
	return aws.Identity{Name: awssim.ClusterName, Endpoint: "https://sandbox.invalid", UID: uid, Region: awssim.Region}
}

func TestEnsureFinishesAnInterruptedCreation(t *testing.T) {
	account := awssimtest.Start(t, awssim.Config{})
	service := profiles.New(aws.NewClients(account.Config), identity("a"))
	require.ErrorContains(t, service.Ensure(t.Context(), "default", "nodes/late"), "spec.role: the account has no IAM role late")

	account.AddRole("late", true)
	for range 2 {
		require.NoError(t, service.Ensure(t.Context(), "default", "nodes/late"))
	}
	require.Len(t, account.InstanceProfiles(), 1)
	profile := account.InstanceProfiles()[0]
	assert.Equal(t, []string{profiles.Name(identity("a"), "default", "late"), "late"}, []string{profile.Name, profile.Role})
	assert.Equal(t, 1, account.CallCounts()["iam:CreateInstanceProfile"])
}

func TestPruneSparesWhatIsNeededAndAnotherClusterOfTheSameName(t *testing.T) {
	account := awssimtest.Start(t, awssim.Config{Behavior: awssim.Behavior{ShortPages: true}})
	clients := aws.NewClients(account.Config)
	ours, theirs := profiles.New(clients, identity("a")), profiles.New(clients, identity("b"))
	require.NoError(t, theirs.Ensure(t.Context(), "old", awssim.NodeRole))
	for _, class := range []string{"old", "older", "kept"} {
		require.NoError(t, ours.Ensure(t.Context(), class, awssim.NodeRole))
	}
	foreign := profiles.Name(identity("b"), "old", awssim.NodeRole)

	require.NoError(t, ours.Prune(t.Context(), func(class, _ string) bool { return class == "kept" }))
	for _, name := range []string{foreign, "absent"} {
		require.NoError(t, ours.Delete(t.Context(), name))
	}
	var left []string
	for _, p := range account.InstanceProfiles() {
		left = append(left, p.Name)
	}
	assert.ElementsMatch(t, []string{foreign, profiles.Name(identity("a"), "kept", awssim.NodeRole)}, left)
}
