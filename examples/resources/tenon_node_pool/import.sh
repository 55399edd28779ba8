terraform import tenon_node_pool.web web
