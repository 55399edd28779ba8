package v1

import "k8s.io/apimachinery/pkg/util/intstr"

// Gates say when a wave has failed. New nodes must join and stay Ready, and the workloads and
// DaemonSets on them must be as healthy as on old nodes.
type Gates struct {
	// How long a new node may be unhealthy, or a pod that Tenon has moved may crash, before it counts
	// as failed. The rollout waits meanwhile. Unset means the bake time, but at least 10s and at most 2m.
	// +optional
	Toleration Duration `json:"toleration,omitempty"`
	// How long a pod may stay unready, without crashing, before it counts as failed. It applies to pods on new
	// nodes and to pods that Tenon has moved. The time that the pod's own probes allow is added.
	// +kubebuilder:default="10m"
	// +optional
	PodReadyTimeout Duration `json:"podReadyTimeout,omitempty"`
	// How many new nodes may be unhealthy or fail to join, as a count or a percentage of the new
	// nodes, rounded down. One more fails the rollout.
	// +kubebuilder:default="10%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=6
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}|(100|[0-9]{1,2})%)$`
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self >= 0",message="use a count of 0 or more, or a percentage"
	// +optional
	MaxUnhealthyNodes *intstr.IntOrString `json:"maxUnhealthyNodes,omitempty"`
	// Prometheus queries and HTTP checks that must pass as well. A check that cannot be read holds the rollout and
	// does not fail it.
	// +kubebuilder:validation:MaxItems=10
	// +listType=map
	// +listMapKey=name
	// +optional
	Checks []Check `json:"checks,omitempty"`
}

// Check is a gate outside the cluster's API.
// +kubebuilder:validation:XValidation:rule="has(self.prometheus) != has(self.http)",message="set exactly one of prometheus and http"
type Check struct {
	// Names the check in status and events.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// Passes while every value of an instant query is within bounds.
	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`
	// Passes while a GET answers with a 2xx status. No answer, a redirect, and 401, 403, 404 and 429 count as unreadable.
	// +optional
	HTTP *Endpoint `json:"http,omitempty"`
	// The time between two readings.
	// +kubebuilder:default="30s"
	// +optional
	Interval Duration `json:"interval,omitempty"`
	// How many readings in a row must fail to fail the rollout. After the first failed reading, the rollout waits.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	FailureThreshold int32 `json:"failureThreshold,omitempty"`
}

// PrometheusCheck bounds the result of a query.
// +kubebuilder:validation:XValidation:rule="has(self.min) || has(self.max)",message="set min, max or both"
type PrometheusCheck struct {
	// The server, without /api/v1/query.
	Server Endpoint `json:"server"`
	// The PromQL query, which is sent as written. An empty result counts as unreadable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`
	// The lowest value that passes, such as "0.99".
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^-?[0-9]+(\.[0-9]+)?$`
	// +optional
	Min string `json:"min,omitempty"`
	// The highest value that passes, such as "0.01".
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^-?[0-9]+(\.[0-9]+)?$`
	// +optional
	Max string `json:"max,omitempty"`
}

// LabelCredentials, with the value "true", lets checks and webhooks read a Secret.
const LabelCredentials = "tenon.sh/credentials"

// Endpoint is an HTTP server that the controller calls. Link-local addresses are refused.
// +kubebuilder:validation:XValidation:rule="has(self.url) || has(self.secretName)",message="set url, or name a Secret that has the key url"
type Endpoint struct {
	// An http or https URL without a user name or password.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^/?#@\s]+([/?][^\s]*)?$`
	// +optional
	URL string `json:"url,omitempty"`
	// A Secret in the namespace tenon-system with the label tenon.sh/credentials=true. Its key token is sent as a
	// bearer token, or its keys username and password as basic authentication. Its key url overrides the field
	// url. Its key ca.crt is trusted as a certificate authority. Credentials are sent over plain HTTP only to a
	// URL from the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	SecretName string `json:"secretName,omitempty"`
}
