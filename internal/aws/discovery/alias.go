package discovery

import (
	"context"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Images returns the images that a class would choose, and warnings. It reads only the class's
// image fields. The version is the control plane's, such as 1.37; if it is empty, EKS is asked.
func (r *Resolver) Images(ctx context.Context, class *v1.EC2NodeClassSpec, version string) (images []v1.AMI, warnings []string, err error) {
	l := &lookup{Resolver: r, now: r.clock.Now(), spec: *class}
	if version == "" {
		if _, version, err = l.cluster(ctx, v1.ClusterOverrides{}); err != nil {
			return nil, nil, err
		}
	}
	images, err = l.images(ctx, version)
	return images, l.warnings, err
}
