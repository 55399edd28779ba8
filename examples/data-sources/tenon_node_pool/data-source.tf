data "tenon_node_pool" "web" {
  name = tenon_node_pool.web.name
}

output "ready" {
  value = data.tenon_node_pool.web.ready
}
