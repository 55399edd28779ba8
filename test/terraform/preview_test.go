package terraform_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-sh/tenon/test/harness"
)

func previewing(t *testing.T, h *harness.Test) {
	const script = `user_data = "#!/bin/bash\necho hunter2"`
	config := func(class, rollout string) string {
		return declare(h, class, "min_nodes = 2\nwait_for = \"rollout\"\nrollout = { start_delay = \"0s\", bake_time = \"1s\", "+rollout+" }")
	}
	pool := `Pool "` + h.Name + `": `
	w := newWorkspace(h, "terraform", config("", ""))
	assert.Contains(t, w.must("apply"), pool+"2 nodes will be launched")
	original := instanceIDs(h, h.Name)

	w.env = []string{"KUBE_TOKEN=" + readOnlyToken(h)}
	w.configure(config(`tags = { team = sensitive("hunter3") }`, ""))
	retagged := w.must("plan")
	assert.Contains(t, retagged, pool+"0 of 2 nodes will be replaced and 2 updated in place")
	assert.Contains(t, retagged, "tags[team] changes (2)")
	assert.NotContains(t, retagged, "hunter3")

	w.configure(config("tags = { team = terraform_data.later.id }", "") + `resource "terraform_data" "later" {}`)
	assert.Contains(t, w.must("plan"), "tags.team")

	both := strings.Replace(config(script, ""), "node_class_ref =", "taints = [{ key = \"a\", effect = \"PreferNoSchedule\" }]\nnode_class_ref =", 1)
	w.configure(both)
	output := w.must("plan")
	assert.Contains(t, output, pool+"2 of 2 nodes will be replaced")
	assert.Equal(t, 1, strings.Count(output, pool), "the pool and its class are both edited, and the pool has one warning")
	assert.NotContains(t, output, "hunter2")

	w.configure(config(script, "max_replaced_nodes = 1"))
	approval := regexp.MustCompile(`approved_revision = "[^"]+"`).FindString(w.fails("plan"))
	require.NotEmpty(t, approval)
	assert.Equal(t, original, instanceIDs(h, h.Name))

	// The fleet changes between a saved plan and its apply, which goes through all the same.
	w.configure(config(script, "max_replaced_nodes = 1, "+approval))
	assert.Contains(t, w.fails("apply"), "forbidden", "the plans were made with read access only")
	w.env = nil
	w.must("plan", "-out=saved")
	web := h.Deployment("web", 3, "1200m")
	h.Create(web)
	h.WaitAvailable(web)
	assert.NotContains(t, w.must("apply", "saved"), "still rolling out")
	for _, id := range original {
		assert.NotContains(t, instanceIDs(h, h.Name), id)
	}

	output = w.must("destroy")
	assert.Regexp(t, regexp.QuoteMeta(pool)+`its \d nodes will be drained and terminated`, output)
	assert.Contains(t, output, "Deployment "+h.Name+"/web would fit no pool")
}

// readOnlyToken returns a token that has the chart's role for plans.
func readOnlyToken(h *harness.Test) string {
	objects, err := harness.RenderChart(h.T.Context(), "--show-only", "templates/viewer.yaml")
	require.NoError(h.T, err)
	role := objects[0]
	role.SetName(h.Name)
	h.Create(
		role,
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: h.Name, Name: "reader"}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: h.Name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: h.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: h.Name, Name: "reader"}},
		},
	)
	request, err := h.Clientset.CoreV1().ServiceAccounts(h.Name).CreateToken(h.T.Context(), "reader", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(h.T, err)
	return request.Status.Token
}
