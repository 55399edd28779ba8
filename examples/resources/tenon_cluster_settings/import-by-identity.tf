import {
  to       = tenon_cluster_settings.this
  identity = { name = "default" }
}
