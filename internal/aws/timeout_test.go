package aws_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"

	"github.com/tenon-sh/tenon/internal/aws"
)

// silent is a connection that never answers.
type silent struct{}

func (silent) Do(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestARequestThatGetsNoAnswerEnds(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	synctest.Test(t, func(t *testing.T) {
		clients := aws.NewClients(awssdk.Config{
			Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1:1"), HTTPClient: silent{},
			Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
		})
		started := time.Now()
		_, err := clients.EC2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, aws.RequestTimeout, time.Since(started))
	})
}
