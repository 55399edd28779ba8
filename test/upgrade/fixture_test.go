package upgrade_test

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

// account is what a release left in AWS.
type account struct {
	Identity aws.Identity
	// CA is in base64, as EKS gives it.
	CA        string
	Instances []instance
}

type instance struct {
	ID, Node string
	harness.Launch
}

func accountOf(h *harness.Test) account {
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
	h.Get(system)
	a := account{
		Identity: aws.Identity{
			Name: awssim.ClusterName, Endpoint: h.ControlPlane.Endpoint, UID: string(system.UID), Account: awssim.Account, Region: awssim.Region,
		},
		CA: base64.StdEncoding.EncodeToString(h.ControlPlane.CA),
	}
	for _, i := range h.AWS.Instances() {
		maps.DeleteFunc(i.Tags, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") })
		a.Instances = append(a.Instances, instance{i.ID, i.PrivateDNSName, harness.Launch{
			Type: i.Type, Image: i.Image.ID, Subnet: i.SubnetID, SecurityGroups: i.SecurityGroups, Profile: i.Profile, UserData: string(i.UserData), Tags: i.Tags,
		}})
	}
	return a
}

func toYAML(h *harness.Test, value any) string {
	text, err := yaml.Marshal(value)
	require.NoError(h.T, err)
	return string(text)
}

// capture records a fleet that has been through one rollout.
func capture(h *harness.Test, dir string) {
	require.NoError(h.T, os.MkdirAll(dir, 0o755))
	w := newWorkspace(h, filepath.Join("testdata", "main.tf"))
	resident := h.StartController()
	h.Until("the controller leads", resident.Leading)
	w.terraform("apply", "-auto-approve")
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: stored}}
	h.WaitFor(pool, "a stable revision", func() bool { return pool.Status.Rollout.StableRevision != "" })
	require.Zero(h.T, h.Tenon("rollout", "restart", stored).Code)
	h.WaitFor(pool, "the rollout", func() bool { return len(pool.Status.History) == 1 && pool.Status.Nodes == 2 })

	var documents []string
	for _, kind := range append(v1.Kinds(), "Node", "ConfigMap") {
		list := &unstructured.UnstructuredList{}
		if list.SetGroupVersionKind(v1.GroupVersion().WithKind(kind + "List")); !slices.Contains(v1.Kinds(), kind) {
			list.SetAPIVersion("v1")
		}
		require.NoError(h.T, h.Client.List(h.T.Context(), list))
		for _, o := range list.Items {
			if kind != "ConfigMap" || strings.HasPrefix(o.GetName(), "tenon-") {
				for _, field := range []string{"managedFields", "resourceVersion", "uid", "ownerReferences"} {
					unstructured.RemoveNestedField(o.Object, "metadata", field)
				}
				documents = append(documents, toYAML(h, o.Object))
			}
		}
	}
	write(h, filepath.Join(dir, "objects.yaml"), strings.Join(documents, "---\n"))
	write(h, filepath.Join(dir, "account.yaml"), toYAML(h, accountOf(h)))
	for _, name := range []string{"main.tf", "terraform.tfstate"} {
		write(h, filepath.Join(dir, name), read(h, filepath.Join(w.dir, name)))
	}
	write(h, filepath.Join(dir, "surface.txt"), strings.Join(surface(w), "\n")+"\n")

	// internal/controller/nodeclaim/launch reads this record of a launch in doubt.
	h.AWS.Inject(awssim.Fault{Kind: awssim.ServerError, Action: "ec2:CreateFleet"})
	h.Update(pool, func() { pool.Spec.MinNodes++ })
	ledger := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: v1.LaunchRecordsName}}
	h.WaitFor(ledger, "an open launch", func() bool { return len(ledger.Data) == 1 })
	write(h, filepath.Join(dir, "launch.json"), slices.Collect(maps.Values(ledger.Data))[0]+"\n")
	require.NoError(h.T, resident.Stop())
}

// restore puts a release's fleet into this sandbox. It changes only what differs from one sandbox
// to the next: the cluster's identity, the profile's name, which follows from that, and the instances' names.
func restore(h *harness.Test, dir string) {
	var then account
	require.NoError(h.T, yaml.UnmarshalStrict([]byte(read(h, filepath.Join(dir, "account.yaml"))), &then))
	now, profile := accountOf(h), then.Instances[0].Profile
	require.Equal(h.T, profile, profiles.Name(then.Identity, stored, awssim.NodeRole), "another name for the profile would replace every node")
	require.NoError(h.T, profiles.New(aws.NewClients(h.AWSConfigAs(awssim.AdminAccessKey)), now.Identity).Ensure(h.T.Context(), stored, awssim.NodeRole))
	renames := []string{
		then.Identity.Endpoint, now.Identity.Endpoint, then.Identity.UID, now.Identity.UID, then.CA, now.CA,
		profile, profiles.Name(now.Identity, stored, awssim.NodeRole),
	}
	require.NoError(h.T, yaml.UnmarshalStrict([]byte(strings.NewReplacer(renames...).Replace(read(h, filepath.Join(dir, "account.yaml")))), &then))
	for _, old := range then.Instances {
		launched := h.Launch(old.Launch)
		renames = append(renames, old.ID, launched.ID, old.Node, launched.PrivateDNSName)
	}
	objects, err := harness.DecodeObjects(strings.NewReader(strings.NewReplacer(renames...).Replace(read(h, filepath.Join(dir, "objects.yaml")))))
	require.NoError(h.T, err)
	for _, object := range objects {
		if object.GetKind() == "Node" {
			restoreNode(h, object)
		} else {
			restoreWhole(h, object)
		}
	}
}

// restoreNode dresses the Node that the instance has registered.
func restoreNode(h *harness.Test, object *unstructured.Unstructured) {
	var was corev1.Node
	require.NoError(h.T, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &was))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: was.Name}}
	h.WaitCondition(node, "Ready", metav1.ConditionTrue)
	h.Update(node, func() {
		node.Labels, node.Annotations, node.Finalizers, node.Spec.Taints = was.Labels, was.Annotations, was.Finalizers, was.Spec.Taints
	})
}

// restoreWhole requires that both the API server and the Go types keep every field.
func restoreWhole(h *harness.Test, object *unstructured.Unstructured) {
	was, strict := object.DeepCopy(), client.FieldValidation("Strict")
	require.NoError(h.T, h.Client.Create(h.T.Context(), object, strict), was.GetName())
	if status := was.Object["status"]; status != nil {
		object.Object["status"] = status
		require.NoError(h.T, h.Client.Status().Update(h.T.Context(), object, strict), was.GetName())
	}
	typed, err := h.Client.Scheme().New(was.GroupVersionKind())
	require.NoError(h.T, err)
	require.NoError(h.T, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(was.Object, typed, true))
	for _, part := range []string{"status", "data"} {
		want, _ := json.Marshal(was.Object[part])
		got, _ := json.Marshal(object.Object[part])
		assert.JSONEq(h.T, string(want), string(got), "%s of %s", part, was.GetName())
	}
}
