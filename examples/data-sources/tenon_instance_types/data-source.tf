data "tenon_instance_types" "small" {
  requirements = [
    { key = "karpenter.k8s.aws/instance-family", operator = "In", values = ["c5", "m5"] },
    { key = "karpenter.k8s.aws/instance-cpu", operator = "Lte", values = ["2"] },
    { key = "karpenter.sh/capacity-type", operator = "In", values = ["on-demand"] },
  ]
}

output "prices" {
  value = { for t in data.tenon_instance_types.small.instance_types : t.name => t.on_demand_price }
}
