// Package aws holds what every use of AWS shares: rate-limited clients (clients.go), the tags that say which cluster
// owns a resource (identity.go), and the wording of errors (errors.go). Each subpackage does one job with them.
package aws

import (
	"context"
	"slices"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
)

const (
	// maxAttempts and maxBackoff ride out a short spell of throttling, and give up within seconds so that the
	// caller can report the error.
	maxAttempts = 5
	maxBackoff  = 4 * time.Second
	// RequestTimeout ends a request that gets no answer. The SDK would wait for ever. It is well over SQS's long poll of 20 s.
	RequestTimeout = time.Minute
)

// Clients are the SDK clients of one account and region.
type Clients struct {
	EC2     *ec2.Client
	EKS     *eks.Client
	IAM     *iam.Client
	Pricing *pricing.Client
	SQS     *sqs.Client
	SSM     *ssm.Client
	STS     *sts.Client
	Region  string
}

// NewClients returns clients that retry throttling and server faults, and that
// keep their EC2 calls under the account's request buckets.
func NewClients(cfg awssdk.Config) *Clients {
	cfg.Retryer = func() awssdk.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts = maxAttempts
			o.MaxBackoff = maxBackoff
			// The SDK's retry quota would turn a spell of throttling into errors of its own.
			o.RateLimiter = ratelimit.None
		})
	}
	cfg.APIOptions = slices.Insert(slices.Clone(cfg.APIOptions), 0, addRequestTimeout)
	limiter := newRateLimiter()
	limited := Intercept(cfg, "Pace", func(ctx context.Context, action string, send func() error) error {
		if err := limiter.wait(ctx, action); err != nil {
			return err
		}
		return send()
	})
	return &Clients{
		EC2:     ec2.NewFromConfig(limited),
		EKS:     eks.NewFromConfig(cfg),
		IAM:     iam.NewFromConfig(cfg),
		Pricing: pricing.NewFromConfig(cfg, func(o *pricing.Options) { o.Region = pricingRegion(cfg.Region) }),
		SQS:     sqs.NewFromConfig(cfg),
		SSM:     ssm.NewFromConfig(cfg),
		STS:     sts.NewFromConfig(cfg),
		Region:  cfg.Region,
	}
}

func addRequestTimeout(stack *middleware.Stack) error {
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("TenonTimeout", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		return next.HandleFinalize(ctx, in)
	}), middleware.After)
}

// Interceptor runs around one attempt at an action, such as ec2:CreateFleet.
type Interceptor func(ctx context.Context, action string, send func() error) error

// Intercept returns a copy of cfg whose clients pass every attempt, retries included, through around.
// An interceptor that is added later runs outside the earlier ones.
func Intercept(cfg awssdk.Config, name string, around Interceptor) awssdk.Config {
	step := middleware.FinalizeMiddlewareFunc("Tenon"+name, func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (out middleware.FinalizeOutput, meta middleware.Metadata, err error) {
		action := actionName(awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx))
		err = around(ctx, action, func() (err error) {
			out, meta, err = next.HandleFinalize(ctx, in)
			return err
		})
		return out, meta, err
	})
	cfg.APIOptions = slices.Insert(slices.Clone(cfg.APIOptions), 0, func(s *middleware.Stack) error {
		return s.Finalize.Add(step, middleware.After)
	})
	return cfg
}

func actionName(service, operation string) string {
	return strings.ToLower(service) + ":" + operation
}

// pricingRegion returns the nearest of the few regions that serve the Pricing API.
func pricingRegion(region string) string {
	area, _, _ := strings.Cut(region, "-")
	switch area {
	case "cn":
		return "cn-northwest-1"
	case "eu":
		return "eu-central-1"
	case "ap":
		return "ap-south-1"
	}
	return "us-east-1"
}
