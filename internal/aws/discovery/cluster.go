package discovery

import (
	"cmp"
	"context"
	"fmt"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// cluster returns how nodes reach the cluster, and its minor version. It asks EKS only for what the settings leave open.
func (r *resolution) cluster(ctx context.Context, c v1.ClusterOverrides) (v1.ClusterAccess, string, error) {
	if firstUnset(c) != "" {
		described, err := cachedCall(r, "cluster", nil, func() (v1.ClusterOverrides, error) { return r.describeCluster(ctx) })
		if err != nil {
			return v1.ClusterAccess{}, "", err
		}
		c = v1.ClusterOverrides{
			Endpoint:             cmp.Or(c.Endpoint, described.Endpoint),
			CertificateAuthority: cmp.Or(c.CertificateAuthority, described.CertificateAuthority),
			ServiceCIDR:          cmp.Or(c.ServiceCIDR, described.ServiceCIDR),
			KubernetesVersion:    cmp.Or(c.KubernetesVersion, described.KubernetesVersion),
		}
	}
	if field := firstUnset(c); field != "" {
		return v1.ClusterAccess{}, "", resolve.Problemf(resolve.ReasonClusterNotFound,
			"EKS does not give the %s of cluster %s in %s; check the cluster's name and the region, or set spec.cluster.%[1]s in the ClusterSettings",
			field, r.identity.Name, r.clients.Region)
	}
	access := v1.ClusterAccess{Name: r.identity.Name, Endpoint: c.Endpoint, CertificateAuthority: c.CertificateAuthority, ServiceCIDR: c.ServiceCIDR}
	return access, string(c.KubernetesVersion), nil
}

// describeCluster returns nothing for a cluster that EKS does not know.
func (r *resolution) describeCluster(ctx context.Context) (v1.ClusterOverrides, error) {
	out, err := r.clients.EKS.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &r.identity.Name})
	empty := err == nil && out.Cluster == nil
	if empty || aws.Code(err) == "ResourceNotFoundException" {
		return v1.ClusterOverrides{}, nil
	}
	if err != nil {
		return v1.ClusterOverrides{}, fmt.Errorf("describe cluster %s: %w", r.identity.Name, err)
	}
	network := cmp.Or(out.Cluster.KubernetesNetworkConfig, &ekstypes.KubernetesNetworkConfigResponse{})
	return v1.ClusterOverrides{
		Endpoint:             awssdk.ToString(out.Cluster.Endpoint),
		CertificateAuthority: awssdk.ToString(cmp.Or(out.Cluster.CertificateAuthority, &ekstypes.Certificate{}).Data),
		ServiceCIDR:          cmp.Or(awssdk.ToString(network.ServiceIpv6Cidr), awssdk.ToString(network.ServiceIpv4Cidr)),
		KubernetesVersion:    v1.MinorVersion(awssdk.ToString(out.Cluster.Version)),
	}, nil
}

// firstUnset returns the JSON name of the first empty field, or "".
func firstUnset(c v1.ClusterOverrides) string {
	switch {
	case c.Endpoint == "":
		return "endpoint"
	case c.CertificateAuthority == "":
		return "certificateAuthority"
	case c.ServiceCIDR == "":
		return "serviceCIDR"
	case c.KubernetesVersion == "":
		return "kubernetesVersion"
	}
	return ""
}
