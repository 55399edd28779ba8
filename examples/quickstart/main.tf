# A class and a pool for the sandbox. The timings are short so that there is little to wait for;
# leave them out for a real cluster.

terraform {
  required_providers {
    tenon = {
      source = "tenon-sh/tenon"
    }
  }
}

# The sandbox's env file names the cluster. For EKS, set cluster_name and region here.
provider "tenon" {}

variable "image" {
  description = "The nodes' image, as an alias. Changing it replaces each node."
  type        = string
  default     = "al2023@latest"
}

resource "tenon_ec2_node_class" "default" {
  name = "default"
  role = "sandbox-node"

  ami_selector_terms            = [{ alias = var.image }]
  subnet_selector_terms         = [{ tags = { "karpenter.sh/discovery" = "sandbox" } }]
  security_group_selector_terms = [{ tags = { "karpenter.sh/discovery" = "sandbox" } }]
}

resource "tenon_node_pool" "default" {
  name                = "default"
  node_class_revision = tenon_ec2_node_class.default.revision

  min_nodes = 2
  limits    = { cpu = 200 }

  template = {
    spec = {
      node_class_ref = { name = tenon_ec2_node_class.default.name }
      requirements = [
        { key = "karpenter.k8s.aws/instance-category", operator = "In", values = ["c", "m", "r"] },
        { key = "karpenter.k8s.aws/instance-generation", operator = "Gt", values = ["4"] },
        { key = "karpenter.sh/capacity-type", operator = "In", values = ["on-demand"] },
      ]
      startup_timeout = "1m"
    }
  }

  disruption = {
    consolidate_after = "5m"
    budgets           = [{ nodes = "50%" }]
  }

  rollout = {
    start_delay = "1s"
    bake_time   = "5s"
  }

  wait_for            = "rollout"
  force_destroy       = true
  force_destroy_after = "5s"
}
