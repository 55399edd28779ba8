data "tenon_iam_policy" "controller" {
  cluster_name       = "sandbox"
  account_id         = "123456789012"
  region             = "us-east-1"
  node_roles         = ["sandbox-node"]
  interruption_queue = "sandbox-interruptions"
}

output "policy" {
  value = data.tenon_iam_policy.controller.json
}
