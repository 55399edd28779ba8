resource "tenon_node_pool" "web" {
  name                = "web"
  node_class_revision = tenon_ec2_node_class.web.revision

  limits = { cpu = "1k" }

  template = {
    metadata = { labels = { "example.com/team" = "web" } }
    spec = {
      node_class_ref = { name = tenon_ec2_node_class.web.name }
      requirements = [
        { key = "karpenter.k8s.aws/instance-category", operator = "In", values = ["c", "m"] },
      ]
    }
  }

  disruption = { budgets = [{ nodes = "20%" }] }
  rollout    = { bake_time = "10m", max_replaced_nodes = "50%" }

  wait_for = "rollout"
  timeouts {
    update = "45m"
  }
}
