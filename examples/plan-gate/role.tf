# A role with which the pull requests of one GitHub repository can plan, and change nothing.
# Also let it read Terraform's state, and whatever else the configuration manages.

terraform {
  required_providers {
    aws   = { source = "hashicorp/aws", version = "~> 6.0" }
    tenon = { source = "tenon-sh/tenon" }
  }
}

variable "cluster_name" {
  type = string
}

variable "node_roles" {
  description = "The IAM roles of the cluster's nodes."
  type        = list(string)
}

variable "repository" {
  description = "The repository, as OWNER/NAME."
  type        = string
}

data "aws_caller_identity" "this" {}

data "aws_region" "this" {}

data "aws_iam_openid_connect_provider" "github" {
  url = "https://token.actions.githubusercontent.com"
}

data "tenon_iam_policy" "this" {
  cluster_name = var.cluster_name
  account_id   = data.aws_caller_identity.this.account_id
  region       = data.aws_region.this.region
  node_roles   = var.node_roles
}

resource "aws_iam_role" "plan" {
  name = "${var.cluster_name}-tenon-plan"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = data.aws_iam_openid_connect_provider.github.arn }
      Condition = {
        StringEquals = {
          "token.actions.githubusercontent.com:aud" = "sts.amazonaws.com"
          "token.actions.githubusercontent.com:sub" = "repo:${var.repository}:pull_request"
        }
      }
    }]
  })
}

resource "aws_iam_role_policy" "plan" {
  role   = aws_iam_role.plan.name
  policy = data.tenon_iam_policy.this.read_only_json
}

# Tenon's chart lets this group read what a plan needs.
resource "aws_eks_access_entry" "plan" {
  cluster_name      = var.cluster_name
  principal_arn     = aws_iam_role.plan.arn
  kubernetes_groups = ["tenon-viewers"]
}
