resource "tenon_ec2_node_class" "default" {
  name = "default"

  ami_selector_terms            = [{ alias = "al2023@v20261101" }]
  detailed_monitoring           = true
  kubernetes_version            = "1.30"
  role                          = "node"
  security_group_selector_terms = [{ tags = { cluster = "prod" } }]
  subnet_selector_terms         = [{ tags = { cluster = "prod" } }]

  user_data = <<EOT
#!/bin/bash
echo "héllo 😀"
EOT
}

resource "tenon_node_pool" "default" {
  name                = "default"
  node_class_revision = tenon_ec2_node_class.default.revision

  disruption = { budgets = [{ nodes = "2" }] }
  limits     = { cpu = 1000 }

  template = {
    spec = {
      node_class_ref = { name = tenon_ec2_node_class.default.name }
      requirements = [
        {
          key      = "karpenter.k8s.aws/instance-generation"
          operator = "Gt"
          values   = ["4"]
        },
      ]
    }
  }
}
