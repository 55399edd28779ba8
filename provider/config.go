package provider

import (
	"cmp"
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

// config is the provider block, with the environment's part in it.
type config struct {
	// clusterUnknown and awsUnknown are true in a plan for as long as the block depends on what is not yet created.
	clusterUnknown, awsUnknown bool

	external       bool
	clusterName    string
	connectTimeout time.Duration
	kube           connect.Kube
	aws            connect.AWS
}

func readConfig(raw tftypes.Value, getenv func(string) string, diags *diag.Diagnostics) config {
	block := attributesOf(raw)
	c := config{
		clusterUnknown: !raw.IsFullyKnown(),
		awsUnknown: slices.ContainsFunc(
			[]string{"region", "profile", "access_key", "secret_key", "session_token", "shared_config_files", "shared_credentials_files", "assume_role", "endpoints"},
			func(name string) bool { return !block[name].IsFullyKnown() }),
		external:       block.text("controller") == controllerExternal,
		clusterName:    cmp.Or(block.text("cluster_name"), getenv("TENON_CLUSTER_NAME")),
		connectTimeout: block.duration("connect_timeout", 2*time.Minute),
		kube:           kubeSettings(block, getenv),
		aws:            awsSettings(block),
	}
	if c.clusterUnknown {
		return c
	}
	for _, name := range []string{"cluster_name", "host", "config_path"} {
		if !block[name].IsNull() && block.text(name) == "" {
			diags.AddAttributeError(path.Root(name), "Empty "+name,
				"An empty value would let the environment choose the cluster. Set a value, or null if that is what you want.")
		}
	}
	for _, name := range []string{"config_context", "config_context_cluster", "config_context_auth_info"} {
		if block.text(name) != "" && len(c.kube.ConfigPaths) == 0 {
			diags.AddAttributeError(path.Root(name), "No kubeconfig", name+" selects from a kubeconfig. Set config_path too.")
		}
	}
	return c
}

// kubeSettings lets the environment choose the cluster only if the block does not.
func kubeSettings(block attributes, getenv func(string) string) connect.Kube {
	text := func(name, variable string) string { return cmp.Or(block.text(name), getenv(variable)) }
	k := connect.Kube{
		Host: block.text("host"), ConfigPaths: block.texts("config_paths"),
		Context:           text("config_context", "KUBE_CTX"),
		ContextCluster:    text("config_context_cluster", "KUBE_CTX_CLUSTER"),
		ContextAuthInfo:   text("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
		TLSServerName:     text("tls_server_name", "KUBE_TLS_SERVER_NAME"),
		ProxyURL:          text("proxy_url", "KUBE_PROXY_URL"),
		CACertificate:     text("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA"),
		ClientCertificate: text("client_certificate", "KUBE_CLIENT_CERT_DATA"),
		ClientKey:         text("client_key", "KUBE_CLIENT_KEY_DATA"),
		Token:             text("token", "KUBE_TOKEN"),
		Insecure:          block.flag("insecure"),
	}
	if file := block.text("config_path"); file != "" {
		k.ConfigPaths = []string{file}
	}
	// A context names the cluster as well, and needs a file to do so.
	if !k.Named() && (block.text("cluster_name") == "" || block.text("config_context") != "") {
		k.Host, k.ConfigPaths = getenv("KUBE_HOST"), filepath.SplitList(getenv("KUBE_CONFIG_PATHS"))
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
		k.Exec = &connect.Exec{APIVersion: exec.text("api_version"), Command: exec.text("command"), Args: exec.texts("args"), Env: exec.textMap("env")}
	}
	return k
}

func awsSettings(block attributes) connect.AWS {
	a := connect.AWS{
		Region: block.text("region"), Profile: block.text("profile"),
		AccessKey: block.text("access_key"), SecretKey: block.text("secret_key"), SessionToken: block.text("session_token"),
		SharedConfigFiles: block.texts("shared_config_files"), SharedCredentialsFiles: block.texts("shared_credentials_files"),
	}
	for _, role := range block.objects("assume_role") {
		a.AssumeRoles = append(a.AssumeRoles, connect.AssumeRole{
			RoleARN: role.text("role_arn"), SessionName: role.text("session_name"), ExternalID: role.text("external_id"),
			SourceIdentity: role.text("source_identity"), Policy: role.text("policy"),
			Duration: role.duration("duration", 0), Tags: role.textMap("tags"),
		})
	}
	for _, e := range block.objects("endpoints") {
		a.Endpoints = connect.Endpoints{
			EC2: e.text("ec2"), EKS: e.text("eks"), IAM: e.text("iam"), Pricing: e.text("pricing"), SQS: e.text("sqs"), SSM: e.text("ssm"), STS: e.text("sts"),
		}
	}
	return a
}

func durationValidator() validator.String {
	return stringvalidator.RegexMatches(regexp.MustCompile(`^([0-9]{1,6}[hms]){1,3}$`), "must be whole hours, minutes and seconds, such as 90s or 1h30m")
}
