import {
  to       = tenon_ec2_node_class.web
  identity = { name = "web" }
}
