// Package identity works out which cluster and account a host is connected to,
// and refuses a pair that do not belong together. Start reading at Find.
package identity

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// ErrNoName means that no cluster name was given and none is recorded.
var ErrNoName = errors.New("the cluster's name is not known; set cluster_name in the provider, --cluster-name or TENON_CLUSTER_NAME")

// Find returns the identity of the cluster behind c. name may be empty once it is recorded. It writes nothing.
func Find(ctx context.Context, c client.Reader, clients *aws.Clients, name string) (aws.Identity, error) {
	var system corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return aws.Identity{}, fmt.Errorf("read the kube-system namespace: %w", err)
	}
	id, err := callerIdentity(ctx, clients)
	if err != nil {
		return aws.Identity{}, err
	}
	id.UID = string(system.UID)
	recorded, err := readRecord(ctx, c)
	if err != nil {
		return aws.Identity{}, err
	}
	id.Name = cmp.Or(name, recorded.Name)
	if id.Name == "" {
		return aws.Identity{}, ErrNoName
	}
	if err := checkRecord(recorded, id); err != nil {
		return aws.Identity{}, err
	}
	id.Endpoint, err = findEndpoint(ctx, c, clients, id)
	return id, err
}

func callerIdentity(ctx context.Context, clients *aws.Clients) (aws.Identity, error) {
	if clients.Region == "" {
		return aws.Identity{}, errors.New("no AWS region is set; set region in the provider, --region or AWS_REGION")
	}
	out, err := clients.STS.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return aws.Identity{}, fmt.Errorf("no working AWS credentials; set AWS_PROFILE or access keys, or give the pod an identity: %w", err)
	}
	return aws.Identity{Account: awssdk.ToString(out.Account), Region: clients.Region}, nil
}

// findEndpoint asks EKS, or the ClusterSettings for a cluster that EKS does not know. The Kubernetes
// connection cannot tell, since its address differs from host to host.
func findEndpoint(ctx context.Context, c client.Reader, clients *aws.Clients, id aws.Identity) (string, error) {
	out, eksErr := clients.EKS.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &id.Name})
	if eksErr == nil && out.Cluster != nil && awssdk.ToString(out.Cluster.Endpoint) != "" {
		if ca := out.Cluster.CertificateAuthority; ca != nil {
			if err := checkCertificateAuthority(ctx, c, id.Name, awssdk.ToString(ca.Data)); err != nil {
				return "", err
			}
		}
		return *out.Cluster.Endpoint, nil
	}
	if eksErr == nil {
		return "", fmt.Errorf("EKS cluster %q has no endpoint yet; wait until it is active", id.Name)
	}
	// Only a definite answer leads to the settings. Otherwise a passing fault would change the identity.
	if aws.Code(eksErr) != "ResourceNotFoundException" {
		return "", fmt.Errorf("describe EKS cluster %q: %s", id.Name, aws.Explain(eksErr))
	}
	var settings v1.ClusterSettings
	if err := c.Get(ctx, client.ObjectKey{Name: v1.ClusterSettingsName}, &settings); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return "", fmt.Errorf("read the ClusterSettings: %w", err)
	}
	if settings.Spec.Cluster.Endpoint == "" {
		return "", fmt.Errorf("account %s has no EKS cluster %q in %s; correct the name, region or credentials, "+
			"or set spec.cluster in ClusterSettings if the cluster is not on EKS", id.Account, id.Name, id.Region)
	}
	id.Endpoint = settings.Spec.Cluster.Endpoint
	return id.Endpoint, checkEndpointTags(ctx, c, clients, id)
}

// checkEndpointTags catches an edit of spec.cluster.endpoint, after which the running instances would count as another cluster's and never end.
// The Nodes of a restored copy of the cluster have such instances too, but they soon stop being Ready.
func checkEndpointTags(ctx context.Context, c client.Reader, clients *aws.Clients, id aws.Identity) error {
	tagged, err := instances.Describe(ctx, clients.EC2, aws.Filter("tag:"+v1.TagClusterUID, id.UID), instances.NotTerminated())
	if err != nil {
		return fmt.Errorf("list the cluster's instances: %w", err)
	}
	others := map[string]string{}
	for _, instance := range tagged {
		if !id.Owns(instance.Tags) {
			others[instance.ID] = instance.Tags[v1.TagClusterEndpoint]
		}
	}
	if len(others) == 0 {
		return nil
	}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, client.HasLabels{v1.LabelNodePool}); err != nil {
		return fmt.Errorf("list the cluster's nodes: %w", err)
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if endpoint, other := others[v1.InstanceID(node.Spec.ProviderID)]; other && cluster.ReportsReady(node) {
			return fmt.Errorf("spec.cluster.endpoint in ClusterSettings is %s, but the instance of node %s is tagged %s=%s; "+
				"change the field back, or set that tag to the new endpoint on the cluster's instances and launch templates",
				id.Endpoint, node.Name, v1.TagClusterEndpoint, endpoint)
		}
	}
	return nil
}

// checkCertificateAuthority catches a name that belongs to another cluster, which new nodes would then join.
func checkCertificateAuthority(ctx context.Context, c client.Reader, name, encodedCA string) error {
	var root corev1.ConfigMap
	if err := c.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-root-ca.crt"}, &root); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read the cluster's certificate authority: %w", err)
	}
	theirs, err := base64.StdEncoding.DecodeString(encodedCA)
	if err != nil {
		return fmt.Errorf("read the certificate authority of EKS cluster %q: %w", name, err)
	}
	ours := certificates([]byte(root.Data["ca.crt"]))
	if len(ours) == 0 || ours.Intersection(certificates(theirs)).Len() > 0 {
		return nil
	}
	return fmt.Errorf("the Kubernetes connection does not lead to EKS cluster %q: their certificate authorities differ; "+
		"correct the cluster's name or the kubeconfig context", name)
}

func certificates(bundle []byte) sets.Set[string] {
	found := sets.New[string]()
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		found.Insert(string(block.Bytes))
	}
	return found
}
