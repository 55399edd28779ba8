terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
    helm = {
      source  = "hashicorp/helm"
      version = "~> 3.0"
    }
    tenon = {
      source = "tenon-sh/tenon"
    }
  }
}

variable "name" {
  description = "The cluster's name."
  type        = string
  default     = "example"
}

variable "region" {
  type = string
}

variable "subnet_ids" {
  description = "Private subnets with a route to the internet, in at least two zones."
  type        = list(string)
}

variable "chart" {
  description = "Tenon's Helm chart: a folder or an archive."
  type        = string
  default     = "../../charts/tenon"
}

provider "aws" {
  region = var.region
}

provider "tenon" {
  region = var.region
  # Unlike the name, the ID is unknown until the cluster exists, so the first plan does not look for it.
  cluster_name = aws_eks_cluster.this.id
}

provider "helm" {
  kubernetes = {
    host                   = aws_eks_cluster.this.endpoint
    cluster_ca_certificate = base64decode(aws_eks_cluster.this.certificate_authority[0].data)
    exec = {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "aws"
      args        = ["eks", "get-token", "--region", var.region, "--cluster-name", var.name]
    }
  }
}
