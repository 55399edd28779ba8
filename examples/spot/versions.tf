terraform {
  required_providers {
    tenon = {
      source = "tenon-sh/tenon"
    }
  }
}

# The sandbox's env file names the cluster. For EKS, set cluster_name and region here.
provider "tenon" {}

variable "node_role" {
  description = "The nodes' IAM role."
  type        = string
  default     = "sandbox-node"
}

variable "discovery_tags" {
  description = "The tags of the nodes' subnets and security groups."
  type        = map(string)
  default     = { "karpenter.sh/discovery" = "sandbox" }
}

variable "interruption_queue" {
  description = "The SQS queue that gets EC2's warnings. examples/eks shows how to create one."
  type        = string
  default     = "sandbox"
}
