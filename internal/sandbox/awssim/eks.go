package awssim

import (
	"encoding/base64"
	"net/http"
	"path"
)

func eksOperation(method, urlPath string) string {
	if method == http.MethodGet && path.Dir(urlPath) == "/clusters" {
		return "DescribeCluster"
	}
	return method + " " + urlPath
}

func (c *Cloud) serveEKS(r *request) (object, *apiError) {
	if r.operation != "DescribeCluster" {
		return nil, unknownAction(r)
	}
	name := path.Base(r.path)
	arn := c.arn("eks", "cluster/"+name)
	if err := c.authorize(r, access{resource: arn}); err != nil {
		return nil, err
	}
	if name != ClusterName {
		return nil, fail("ResourceNotFoundException", "No cluster found for name: %s.", name).withStatus(http.StatusNotFound)
	}
	network := object{"ipFamily": "ipv4", "serviceIpv4Cidr": c.cfg.ServiceCIDR}
	if c.ipv6() {
		network = object{"ipFamily": "ipv6", "serviceIpv6Cidr": c.cfg.ServiceCIDR}
	}
	return object{"cluster": object{
		"name": name, "arn": arn, "status": "ACTIVE", "version": c.cfg.Version, "endpoint": c.cfg.Endpoint,
		"certificateAuthority":    object{"data": base64.StdEncoding.EncodeToString(c.cfg.CA)},
		"kubernetesNetworkConfig": network,
		"resourcesVpcConfig":      object{"vpcId": vpcID, "clusterSecurityGroupId": fixedID("sg", ClusterName)},
	}}, nil
}
