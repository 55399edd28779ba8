package provider

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tenon-sh/tenon/internal/frontend/connect"
)

// defaultConnectTimeout gives a new cluster's DNS name and access entries time to take effect.
const defaultConnectTimeout = 2 * time.Minute

// config is the provider block, completed from environment variables.
type config struct {
	// clusterUnknown is true in a plan if a value that the connection may need is not known until apply, and
	// awsUnknown if one of the AWS settings is not.
	clusterUnknown, awsUnknown bool

	external       bool
	clusterName    string
	connectTimeout time.Duration
	kube           connect.Kube
	aws            connect.AWS
	defaultTags    tftypes.Value
}

func readConfig(raw tftypes.Value, getenv func(string) string, diags *diag.Diagnostics) config {
	block := attributesOf(raw)
	isUnknown := func(name string) bool { return name != "default_tags" && !block[name].IsFullyKnown() }
	c := config{
		clusterUnknown: slices.ContainsFunc(slices.Collect(maps.Keys(block)), isUnknown),
		awsUnknown: slices.ContainsFunc(
			[]string{"region", "profile", "access_key", "secret_key", "session_token", "shared_config_files", "shared_credentials_files", "assume_role", "endpoints"},
			isUnknown),
		external:       block.string("controller") == controllerExternal,
		clusterName:    cmp.Or(block.string("cluster_name"), getenv("TENON_CLUSTER_NAME")),
		connectTimeout: block.duration("connect_timeout", defaultConnectTimeout),
		kube:           kubeSettings(block, getenv),
		aws:            awsSettings(block),
		defaultTags:    readDefaultTags(block),
	}
	if c.clusterUnknown {
		return c
	}
	for _, name := range []string{"cluster_name", "host", "config_path"} {
		if !block[name].IsNull() && block.string(name) == "" {
			diags.AddAttributeError(path.Root(name), "Empty "+name,
				"An empty value would let the environment choose the cluster. Set a value, or null if that is what you want.")
		}
	}
	for _, name := range []string{"config_context", "config_context_cluster", "config_context_auth_info"} {
		if block.string(name) != "" && len(c.kube.ConfigPaths) == 0 {
			diags.AddAttributeError(path.Root(name), "No kubeconfig", name+" selects from a kubeconfig. Set config_path too.")
		}
	}
	return c
}

// kubeSettings lets the environment choose the cluster only if the block does not.
func kubeSettings(block attributes, getenv func(string) string) connect.Kube {
	text := func(name, variable string) string { return cmp.Or(block.string(name), getenv(variable)) }
	k := connect.Kube{
		Host: block.string("host"), ConfigPaths: block.strings("config_paths"),
		Context:           text("config_context", "KUBE_CTX"),
		ContextCluster:    text("config_context_cluster", "KUBE_CTX_CLUSTER"),
		ContextAuthInfo:   text("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
		TLSServerName:     text("tls_server_name", "KUBE_TLS_SERVER_NAME"),
		ProxyURL:          text("proxy_url", "KUBE_PROXY_URL"),
		CACertificate:     text("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA"),
		ClientCertificate: text("client_certificate", "KUBE_CLIENT_CERT_DATA"),
		ClientKey:         text("client_key", "KUBE_CLIENT_KEY_DATA"),
		Token:             text("token", "KUBE_TOKEN"),
		Insecure:          block.bool("insecure"),
	}
	if file := block.string("config_path"); file != "" {
		k.ConfigPaths = []string{file}
	}
	// A config_context takes precedence over cluster_name, and needs the environment's kubeconfig to select from.
	connectsByName := block.string("cluster_name") != "" && block.string("config_context") == ""
	if !k.Named() && !connectsByName {
		k.Host = getenv("KUBE_HOST")
		k.ConfigPaths = filepath.SplitList(getenv("KUBE_CONFIG_PATHS"))
		if file := getenv("KUBE_CONFIG_PATH"); file != "" {
			k.ConfigPaths = []string{file}
		}
	}
	if len(k.ConfigPaths) == 0 {
		k.Context, k.ContextCluster, k.ContextAuthInfo = "", "", ""
	}
	if block["insecure"].IsNull() {
		k.Insecure, _ = strconv.ParseBool(getenv("KUBE_INSECURE"))
	}
	for _, exec := range block.objects("exec") {
		k.Exec = &connect.Exec{APIVersion: exec.string("api_version"), Command: exec.string("command"), Args: exec.strings("args"), Env: exec.stringMap("env")}
	}
	return k
}

func awsSettings(block attributes) connect.AWS {
	a := connect.AWS{
		Region: block.string("region"), Profile: block.string("profile"),
		AccessKey: block.string("access_key"), SecretKey: block.string("secret_key"), SessionToken: block.string("session_token"),
		SharedConfigFiles: block.strings("shared_config_files"), SharedCredentialsFiles: block.strings("shared_credentials_files"),
	}
	for _, role := range block.objects("assume_role") {
		a.AssumeRoles = append(a.AssumeRoles, connect.AssumeRole{
			RoleARN: role.string("role_arn"), SessionName: role.string("session_name"), ExternalID: role.string("external_id"),
			SourceIdentity: role.string("source_identity"), Policy: role.string("policy"),
			Duration: role.duration("duration", 0), Tags: role.stringMap("tags"),
		})
	}
	for _, e := range block.objects("endpoints") {
		a.Endpoints = connect.Endpoints{
			EC2: e.string("ec2"), EKS: e.string("eks"), IAM: e.string("iam"), Pricing: e.string("pricing"), SQS: e.string("sqs"), SSM: e.string("ssm"), STS: e.string("sts"),
		}
	}
	return a
}

func durationValidator() validator.String {
	return stringvalidator.RegexMatches(regexp.MustCompile(`^([0-9]{1,6}[hms]){1,3}$`), "must be whole hours, minutes and seconds, such as 90s or 1h30m")
}
