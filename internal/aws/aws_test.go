package aws_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"

	"github.com/tenon-sh/tenon/internal/aws"
)

func TestExplainGivesAStableMessageForEachError(t *testing.T) {
	answer := func(service, operation, code, message string) error {
		return fmt.Errorf("launch: %w", &smithy.OperationError{ServiceID: service, OperationName: operation,
			Err: fmt.Errorf("RequestID: 123, %w", &smithy.GenericAPIError{Code: code, Message: message})})
	}
	for want, err := range map[string]error{
		"AWS denied ssm:GetParameter; allow it in the controller's IAM policy": answer("SSM", "GetParameter", "AccessDeniedException", ""),
		"AWS denied iam:PassRole; allow it in the controller's IAM policy": answer("EC2", "CreateFleet", "UnauthorizedOperation",
			"User: x is not authorized to perform: iam:PassRole on resource: y"),
		"ec2:DescribeImages failed with InternalError: oops": answer("EC2", "DescribeImages", "InternalError", "oops"),
		"connection refused": errors.New("connection refused"),
	} {
		assert.Equal(t, want, aws.Explain(err))
	}
}

func TestOwnsNeedsEndpointAndUID(t *testing.T) {
	id := aws.Identity{Name: "prod", Endpoint: "https://a", UID: "1"}
	assert.True(t, id.Owns(id.Tags()))
	assert.False(t, id.Owns(aws.Identity{Name: "prod", Endpoint: "https://a", UID: "2"}.Tags()), "a rebuilt cluster")
	assert.False(t, id.Owns(aws.Identity{Name: "prod", Endpoint: "https://b", UID: "1"}.Tags()), "a restored copy")
	assert.False(t, aws.Identity{}.Owns(nil), "an unknown identity owns nothing")
}

func TestFilterValuesStayText(t *testing.T) {
	assert.Equal(t, []string{`a\*`, `b\?\\`}, aws.Filter("tag:x", "a*", `b?\`).Values)
}
