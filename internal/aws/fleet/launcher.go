package fleet

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// Launcher is Launch with its client.
type Launcher struct{ EC2 *ec2.Client }

// Launch sends a request once. An error means that its outcome is unknown.
func (l Launcher) Launch(ctx context.Context, r Request) (Result, error) {
	return Launch(ctx, l.EC2, r)
}
