# terraform apply -invoke=action.tenon_rollout_restart.web
action "tenon_rollout_restart" "web" {
  config {
    node_pool = tenon_node_pool.web.name
    wait_for  = "rollout"
  }
}
