# GPU nodes that exist only while pods ask for them. The alias picks the NVIDIA image for these
# types. Install NVIDIA's device plugin as well: a node counts as usable once it reports its GPUs.

locals {
  requirements = [
    { key = "karpenter.k8s.aws/instance-gpu-manufacturer", operator = "In", values = ["nvidia"] },
    { key = "karpenter.k8s.aws/instance-family", operator = "In", values = ["g5", "g6"] },
    { key = "karpenter.sh/capacity-type", operator = "In", values = ["on-demand"] },
  ]
}

resource "tenon_ec2_node_class" "gpu" {
  name = "gpu"
  role = var.node_role

  ami_selector_terms            = [{ alias = "al2023@latest" }]
  subnet_selector_terms         = [{ tags = var.discovery_tags }]
  security_group_selector_terms = [{ tags = var.discovery_tags }]

  instance_store_policy = "RAID0"
  block_device_mappings = [{
    device_name = "/dev/xvda"
    ebs         = { volume_size = "100Gi", volume_type = "gp3", encrypted = true }
  }]
}

resource "tenon_node_pool" "gpu" {
  name                = "gpu"
  node_class_revision = tenon_ec2_node_class.gpu.revision

  limits = { "nvidia.com/gpu" = 16 }

  template = {
    spec = {
      node_class_ref = { name = tenon_ec2_node_class.gpu.name }
      requirements   = local.requirements
      taints         = [{ key = "nvidia.com/gpu", effect = "NoSchedule" }]
    }
  }

  # Training runs are not moved to save money, and may finish before their node is replaced.
  disruption = {
    consolidation_policy = "WhenEmpty"
    consolidate_after    = "10m"
  }
}

data "tenon_instance_types" "gpu" {
  requirements = local.requirements
}

output "dollars_per_hour" {
  value = { for t in data.tenon_instance_types.gpu.instance_types : t.name => t.on_demand_price }
}
