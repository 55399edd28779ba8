package termination

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/aws/sweep"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func TestSweepDeletesOnlyTheDeadClusterThatItIsToldTo(t *testing.T) {
	t.Parallel()
	f, living := newFixture(t, 1), newFixture(t, 1)
	f.start()
	living.start()
	// An earlier cluster of the same name has left one of each kind.
	dead := aws.Identity{Name: awssim.ClusterName, Endpoint: "https://old.example.com", UID: "old-uid", Region: awssim.Region}
	id, clients := f.claim.Status.Instance.ID, aws.NewClients(f.AWSConfigAs(awssim.AdminAccessKey))
	retag := func(tags map[string]string) {
		require.NoError(t, f.AWS.EditInstance(id, func(i *awssim.Instance) { maps.Copy(i.Tags, tags) }))
	}
	defer retag(maps.Clone(f.AWS.Tags(id)))
	retag(dead.Tags())
	require.NoError(t, profiles.New(clients, dead).Ensure(t.Context(), "old", awssim.NodeRole))
	revision := &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: f.claim.Spec.Revision}}
	f.Get(revision)
	instance, _ := f.AWS.Instance(id)
	_, err := templates.New(clients, dead).Ensure(t.Context(), revision, templates.Variant{Type: &catalog.InstanceType{Shape: instance.Shape}})
	require.NoError(t, err)
	find := func() map[bool]sweep.Cluster {
		var clusters []sweep.Cluster
		require.NoError(t, json.Unmarshal([]byte(f.Tenon("sweep", "-o", "json").Stdout), &clusters))
		byLife := map[bool]sweep.Cluster{}
		for _, c := range clusters {
			byLife[c.InEKS] = c
		}
		return byLife
	}

	found := find()
	assert.Equal(t, []string{id}, found[false].Instances)
	assert.Len(t, found[false].LaunchTemplates, 1)
	assert.Len(t, found[false].InstanceProfiles, 1)
	assert.Contains(t, f.Tenon("sweep", "--delete", found[true].UID).Stderr, "EKS still runs cluster sandbox")
	assert.Contains(t, f.Tenon("sweep", "--delete", "misspelt").Stderr, "to see the UIDs")
	assert.Len(t, f.Instances(f.pool.Name), 1)

	result := f.Tenon("sweep", "--delete", dead.UID)

	require.Zero(t, result.Code, result.Stderr)
	found = find()
	assert.NotContains(t, found, false)
	assert.Contains(t, found[true].Instances, living.claim.Status.Instance.ID)
}
