# Spot first, with on-demand as a bounded fallback.
#
# One pool that allows both capacity types also falls back. Two pools let the fallback have a limit of its own.

# EC2 warns two minutes before it takes a spot instance back. Tenon needs the queue to drain the node in that time.
resource "tenon_cluster_settings" "this" {
  interruption = { queue = var.interruption_queue }
}

resource "tenon_ec2_node_class" "general" {
  name = "general"
  role = var.node_role

  ami_selector_terms            = [{ alias = "al2023@latest" }]
  subnet_selector_terms         = [{ tags = var.discovery_tags }]
  security_group_selector_terms = [{ tags = var.discovery_tags }]
}

locals {
  pools = {
    spot      = { weight = 50, cpu = 1000, min_nodes = 1 }
    on-demand = { weight = 10, cpu = 100, min_nodes = 0 }
  }
}

resource "tenon_node_pool" "general" {
  for_each = local.pools

  name                = each.key
  node_class_revision = tenon_ec2_node_class.general.revision

  weight    = each.value.weight
  min_nodes = each.value.min_nodes
  limits    = { cpu = each.value.cpu }

  template = {
    spec = {
      node_class_ref = { name = tenon_ec2_node_class.general.name }
      requirements = [
        { key = "karpenter.sh/capacity-type", operator = "In", values = [each.key] },
        { key = "karpenter.k8s.aws/instance-category", operator = "In", values = ["c", "m", "r"] },
        { key = "karpenter.k8s.aws/instance-generation", operator = "Gt", values = ["4"] },
        # Spot capacity is safer the more families a launch may choose from.
        { key = "karpenter.k8s.aws/instance-family", operator = "Exists", min_values = 5 },
      ]
    }
  }

  depends_on = [tenon_cluster_settings.this]
}
