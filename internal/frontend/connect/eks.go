package connect

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/client-go/rest"
)

// creationPollInterval is how often EKS is asked about a cluster that has no endpoint yet. Creation takes
// minutes, so asking more often gains nothing.
const creationPollInterval = 2 * time.Second

// EKS returns the client configuration of an EKS cluster, waiting while it is being created.
// Tokens are signed in process, as `aws eks get-token` would.
func EKS(ctx context.Context, cfg aws.Config, name string) (*rest.Config, error) {
	if cfg.Region == "" {
		return nil, errors.New("no AWS region is set; set region or AWS_REGION")
	}
	cluster, err := awaitEndpoint(ctx, cfg, name)
	if err != nil {
		return nil, err
	}
	ca, err := base64.StdEncoding.DecodeString(aws.ToString(cluster.CertificateAuthority.Data))
	if err != nil {
		return nil, fmt.Errorf("read the certificate authority of EKS cluster %q: %w", name, err)
	}
	tokens := &eksTokens{signer: sts.NewPresignClient(sts.NewFromConfig(cfg)), cluster: name, now: time.Now}
	return &rest.Config{
		Host:            *cluster.Endpoint,
		TLSClientConfig: rest.TLSClientConfig{CAData: ca},
		WrapTransport:   func(next http.RoundTripper) http.RoundTripper { return &eksAuth{next, tokens} },
	}, nil
}

func awaitEndpoint(ctx context.Context, cfg aws.Config, name string) (*ekstypes.Cluster, error) {
	for {
		out, err := eks.NewFromConfig(cfg).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
		if err != nil {
			return nil, fmt.Errorf("describe EKS cluster %q in %s: %w", name, cfg.Region, err)
		}
		if aws.ToString(out.Cluster.Endpoint) != "" && out.Cluster.CertificateAuthority != nil {
			return out.Cluster, nil
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("EKS cluster %q is %s and has no endpoint yet: %w", name, out.Cluster.Status, ctx.Err())
		case <-time.After(creationPollInterval):
		}
	}
}

// tokenLifetime is how long a token is reused. It is far below the 15 minutes that EKS allows, because a token
// also expires with the credentials that signed it. Tokens are reused at all because EKS calls STS for each
// new one.
const tokenLifetime = time.Minute

type eksTokens struct {
	signer  *sts.PresignClient
	cluster string
	now     func() time.Time

	mu       sync.Mutex
	token    string
	signedAt time.Time
}

func (t *eksTokens) get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.now().Sub(t.signedAt) < tokenLifetime {
		return t.token, nil
	}
	signed, err := t.signer.PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, func(o *sts.PresignOptions) {
		o.ClientOptions = append(o.ClientOptions, sts.WithAPIOptions(
			smithyhttp.SetHeaderValue("x-k8s-aws-id", t.cluster),
			smithyhttp.SetHeaderValue("X-Amz-Expires", "60"),
		))
	})
	if err != nil {
		return "", fmt.Errorf("sign a token for EKS cluster %q: %w", t.cluster, err)
	}
	t.token = "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL))
	t.signedAt = t.now()
	return t.token, nil
}

func (t *eksTokens) invalidate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.signedAt = time.Time{}
}

// eksAuth is a transport that adds an EKS token to each request.
type eksAuth struct {
	next   http.RoundTripper
	tokens *eksTokens
}

func (a *eksAuth) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := a.tokens.get(request.Context())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := a.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		a.tokens.invalidate()
	}
	return response, err
}
