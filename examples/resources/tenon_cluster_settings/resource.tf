resource "tenon_cluster_settings" "this" {
  limits = { cpu = 5000 }
}
