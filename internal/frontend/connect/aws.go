// Package connect turns a front end's connection settings into configurations for AWS and
// Kubernetes. It never falls back to a kubeconfig that was not named.
//
// Start with Kube.Load for a kubeconfig or a host, EKS for a cluster's name, and AWS.Load.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
)

// AWS holds settings that override the SDK's usual sources: environment, shared files and the host's identity.
type AWS struct {
	Region, Profile                           string
	AccessKey, SecretKey, SessionToken        string
	SharedConfigFiles, SharedCredentialsFiles []string
	// AssumeRoles are assumed in turn, each with the credentials of the one before.
	AssumeRoles []AssumeRole
	Endpoints   Endpoints
}

// AssumeRole is a role to assume. Only RoleARN is required.
type AssumeRole struct {
	RoleARN, SessionName, ExternalID, SourceIdentity, Policy string
	Duration                                                 time.Duration
	Tags                                                     map[string]string
}

// Endpoints holds URLs that replace those of AWS services.
type Endpoints struct {
	EC2, EKS, IAM, Pricing, SQS, SSM, STS string
}

// Load returns the SDK's configuration. It makes no request: credentials are fetched on first use.
func (a AWS) Load(ctx context.Context) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{config.WithRegion(a.Region), config.WithSharedConfigProfile(a.Profile)}
	if len(a.SharedConfigFiles) > 0 {
		options = append(options, config.WithSharedConfigFiles(expandHomes(a.SharedConfigFiles)))
	}
	if len(a.SharedCredentialsFiles) > 0 {
		options = append(options, config.WithSharedCredentialsFiles(expandHomes(a.SharedCredentialsFiles)))
	}
	if (a.AccessKey == "") != (a.SecretKey == "") {
		return aws.Config{}, errors.New("an AWS access key and its secret key go together; set both or neither")
	}
	if a.AccessKey != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(a.AccessKey, a.SecretKey, a.SessionToken)))
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return aws.Config{}, fmt.Errorf("read the AWS configuration: %w", err)
	}
	cfg.ServiceOptions = append(cfg.ServiceOptions, a.Endpoints.apply)
	for _, role := range a.AssumeRoles {
		// Credentials are renewed early, so that an EKS token which they signed does not expire while it is reused.
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role.RoleARN, role.apply),
			func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 2 * tokenLifetime })
	}
	return cfg, nil
}

func (r AssumeRole) apply(o *stscreds.AssumeRoleOptions) {
	o.RoleSessionName = cmp.Or(r.SessionName, "tenon")
	o.Duration = r.Duration
	setIfNotEmpty(&o.ExternalID, r.ExternalID)
	setIfNotEmpty(&o.SourceIdentity, r.SourceIdentity)
	setIfNotEmpty(&o.Policy, r.Policy)
	for _, key := range slices.Sorted(maps.Keys(r.Tags)) {
		o.Tags = append(o.Tags, ststypes.Tag{Key: &key, Value: new(r.Tags[key])})
	}
}

func (e Endpoints) apply(_ string, options any) {
	switch o := options.(type) {
	case *ec2.Options:
		setIfNotEmpty(&o.BaseEndpoint, e.EC2)
	case *eks.Options:
		setIfNotEmpty(&o.BaseEndpoint, e.EKS)
	case *iam.Options:
		setIfNotEmpty(&o.BaseEndpoint, e.IAM)
	case *pricing.Options:
		setIfNotEmpty(&o.BaseEndpoint, e.Pricing)
	case *sqs.Options:
		setIfNotEmpty(&o.BaseEndpoint, e.SQS)
	case *ssm.Options:
		setIfNotEmpty(&o.BaseEndpoint, e.SSM)
	case *sts.Options:
		setIfNotEmpty(&o.BaseEndpoint, e.STS)
	}
}

func setIfNotEmpty(option **string, value string) {
	if value != "" {
		*option = &value
	}
}
