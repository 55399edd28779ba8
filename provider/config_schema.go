package provider

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// The values of the provider's controller attribute.
const (
	controllerAuto     = "auto"
	controllerExternal = "external"
)

func configSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Runs the nodes of an EKS cluster.",
		Attributes: map[string]schema.Attribute{
			"controller": optionalString("With `auto`, the default, the provider runs the controller itself during an operation, while no other holds the Lease. With `external` it never does.",
				stringvalidator.OneOf(controllerAuto, controllerExternal)),
			"cluster_name":    optionalString("The EKS cluster's name. It is all that the provider needs to connect, unless `host` or a kubeconfig is set. Variable: `TENON_CLUSTER_NAME`."),
			"connect_timeout": optionalString("How long to keep trying a cluster that does not answer yet. The default is `2m`.", durationValidator()),

			"config_path":              optionalString("A kubeconfig file. Variable: `KUBE_CONFIG_PATH`."),
			"config_paths":             optionalStrings("Kubeconfig files, which are merged. Variable: `KUBE_CONFIG_PATHS`.", listvalidator.ConflictsWith(path.MatchRoot("config_path"))),
			"config_context":           optionalString("The kubeconfig's context. Variable: `KUBE_CTX`."),
			"config_context_cluster":   optionalString("The kubeconfig's cluster, instead of the context's. Variable: `KUBE_CTX_CLUSTER`."),
			"config_context_auth_info": optionalString("The kubeconfig's user, instead of the context's. Variable: `KUBE_CTX_AUTH_INFO`."),
			"host":                     optionalString("The API server's URL. Variable: `KUBE_HOST`."),
			"cluster_ca_certificate":   optionalString("The API server's certificate authority, as PEM. Variable: `KUBE_CLUSTER_CA_CERT_DATA`."),
			"tls_server_name":          optionalString("The name to expect in the API server's certificate. Variable: `KUBE_TLS_SERVER_NAME`."),
			"proxy_url":                optionalString("A proxy for requests to the API server. Variable: `KUBE_PROXY_URL`."),
			"insecure":                 schema.BoolAttribute{Optional: true, MarkdownDescription: "Skips the check of the API server's certificate. Variable: `KUBE_INSECURE`."},
			"token":                    secretString("A bearer token for the API server. Variable: `KUBE_TOKEN`."),
			"client_certificate":       optionalString("A client certificate, as PEM. Variable: `KUBE_CLIENT_CERT_DATA`."),
			"client_key":               secretString("The client certificate's key, as PEM. Variable: `KUBE_CLIENT_KEY_DATA`."),

			"region":                   optionalString("The AWS region. Variable: `AWS_REGION`."),
			"profile":                  optionalString("The AWS profile. Variable: `AWS_PROFILE`."),
			"access_key":               optionalString("An AWS access key. Variable: `AWS_ACCESS_KEY_ID`."),
			"secret_key":               secretString("Its secret key. Variable: `AWS_SECRET_ACCESS_KEY`."),
			"session_token":            secretString("Its session token. Variable: `AWS_SESSION_TOKEN`."),
			"shared_config_files":      optionalStrings("AWS configuration files. Variable: `AWS_CONFIG_FILE`."),
			"shared_credentials_files": optionalStrings("AWS credentials files. Variable: `AWS_SHARED_CREDENTIALS_FILE`."),
		},
		Blocks: map[string]schema.Block{"exec": execBlock(), "assume_role": assumeRoleBlock(), "endpoints": endpointsBlock(), "default_tags": defaultTagsBlock()},
	}
}

func defaultTagsBlock() schema.Block {
	return schema.ListNestedBlock{
		MarkdownDescription: "Tags that every class gets, and so every instance, volume and network interface.",
		Validators:          []validator.List{listvalidator.SizeAtMost(1)},
		NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
			"tags": schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "The tags. A class's own tag of the same key takes precedence."},
		}},
	}
}

func execBlock() schema.Block {
	return schema.ListNestedBlock{
		MarkdownDescription: "A program that prints credentials for the API server.",
		Validators:          []validator.List{listvalidator.SizeAtMost(1)},
		NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
			"api_version": schema.StringAttribute{Required: true, MarkdownDescription: "The version of what it prints, such as `client.authentication.k8s.io/v1`."},
			"command":     schema.StringAttribute{Required: true, MarkdownDescription: "The program."},
			"args":        optionalStrings("Its arguments."),
			"env":         schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: "Its further environment variables."},
		}},
	}
}

func assumeRoleBlock() schema.Block {
	return schema.ListNestedBlock{
		MarkdownDescription: "An IAM role to assume. Several are assumed in turn.",
		NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
			"role_arn":        schema.StringAttribute{Required: true, MarkdownDescription: "The role's ARN."},
			"session_name":    optionalString("The session's name. The default is `tenon`."),
			"external_id":     optionalString("The external ID that the role asks for."),
			"source_identity": optionalString("The session's source identity."),
			"policy":          optionalString("A policy, as JSON, that narrows the session's permissions."),
			"duration":        optionalString("How long each session lasts. Sessions are renewed as needed.", durationValidator()),
			"tags":            schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "The session's tags."},
		}},
	}
}

func endpointsBlock() schema.Block {
	services := map[string]schema.Attribute{}
	for _, service := range []string{"ec2", "eks", "iam", "pricing", "sqs", "ssm", "sts"} {
		services[service] = optionalString("The service's URL.")
	}
	return schema.ListNestedBlock{
		MarkdownDescription: "URLs that replace those of AWS services. Variables: `AWS_ENDPOINT_URL` and `AWS_ENDPOINT_URL_<SERVICE>`.",
		Validators:          []validator.List{listvalidator.SizeAtMost(1)},
		NestedObject:        schema.NestedBlockObject{Attributes: services},
	}
}

func optionalString(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
}

func secretString(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: description}
}

func optionalStrings(description string, validators ...validator.List) schema.ListAttribute {
	return schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description, Validators: validators}
}
