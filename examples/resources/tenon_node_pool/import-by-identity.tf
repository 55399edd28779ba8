import {
  to       = tenon_node_pool.web
  identity = { name = "web" }
}
