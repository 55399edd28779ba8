resource "tenon_ec2_node_class" "web" {
  name = "web"
  role = "sandbox-node"

  ami_selector_terms            = [{ alias = data.tenon_images.al2023.release }]
  subnet_selector_terms         = [{ tags = { "karpenter.sh/discovery" = "sandbox" } }]
  security_group_selector_terms = [{ tags = { "karpenter.sh/discovery" = "sandbox" } }]

  kubelet = { max_pods = 58 }
  tags    = { team = "web" }
}
