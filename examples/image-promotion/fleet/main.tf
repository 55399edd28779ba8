terraform {
  required_providers {
    tenon = {
      source = "tenon-sh/tenon"
    }
  }
}

variable "name" { type = string }
variable "image" { type = string }
variable "bake_time" { type = string }
variable "node_role" { type = string }
variable "discovery_tags" { type = map(string) }

resource "tenon_ec2_node_class" "this" {
  name = var.name
  role = var.node_role

  ami_selector_terms            = [{ alias = var.image }]
  subnet_selector_terms         = [{ tags = var.discovery_tags }]
  security_group_selector_terms = [{ tags = var.discovery_tags }]
}

resource "tenon_node_pool" "this" {
  name                = var.name
  node_class_revision = tenon_ec2_node_class.this.revision

  min_nodes = 1

  template = {
    metadata = { labels = { "example.com/stage" = var.name } }
    spec = {
      node_class_ref = { name = tenon_ec2_node_class.this.name }
      requirements = [
        { key = "karpenter.k8s.aws/instance-category", operator = "In", values = ["c", "m", "r"] },
        { key = "karpenter.sh/capacity-type", operator = "In", values = ["on-demand"] },
      ]
    }
  }

  rollout  = { start_delay = "1s", bake_time = var.bake_time }
  wait_for = "rollout"
}
