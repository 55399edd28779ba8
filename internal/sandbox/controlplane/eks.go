package controlplane

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
)

const eksTokenLifetime = 15 * time.Minute

// eksAuthenticator is the API server's webhook for EKS tokens, which are
// presigned STS requests. It checks their form and age, not their signature,
// and makes every bearer an administrator.
type eksAuthenticator struct{ now func() time.Time }

func (a eksAuthenticator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review authenticationv1.TokenReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if a.accepts(review.Spec.Token) {
		review.Status.Authenticated = true
		review.Status.User = authenticationv1.UserInfo{Username: "eks-admin", Groups: []string{"system:masters"}}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func (a eksAuthenticator) accepts(token string) bool {
	encoded, ok := strings.CutPrefix(token, "k8s-aws-v1.")
	if !ok {
		return false
	}
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return false
	}
	request, err := url.Parse(string(decoded))
	if err != nil {
		return false
	}
	query := request.Query()
	signedAt, err := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	return err == nil && a.now().Sub(signedAt) <= eksTokenLifetime &&
		query.Get("Action") == "GetCallerIdentity" && query.Has("X-Amz-Signature") &&
		slices.Contains(strings.Split(query.Get("X-Amz-SignedHeaders"), ";"), "x-k8s-aws-id")
}
