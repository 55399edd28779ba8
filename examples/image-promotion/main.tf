# A new image goes to staging first. Production gets it only once it has baked there, with pods running on it.
#
# Both pools are in one cluster here. With two clusters, give production a provider of its own, and
# read the staging pool through staging's.

variable "bake_time" {
  description = "How long each wave must stay healthy."
  type        = string
  default     = "10m"
}

data "tenon_images" "latest" {
  alias = "al2023@latest"
}

module "staging" {
  source = "./fleet"

  name           = "staging"
  image          = data.tenon_images.latest.release
  bake_time      = var.bake_time
  node_role      = var.node_role
  discovery_tags = var.discovery_tags
}

# Read after staging's rollout, which fails the apply if the image is bad.
data "tenon_node_pool" "staging" {
  name       = "staging"
  depends_on = [module.staging]
}

locals {
  # In the very first apply nothing has baked yet, and there is no production to protect.
  proven_image = try(data.tenon_node_pool.staging.baked_images[0].release, data.tenon_images.latest.release)
}

module "production" {
  source = "./fleet"

  name           = "production"
  image          = local.proven_image
  bake_time      = var.bake_time
  node_role      = var.node_role
  discovery_tags = var.discovery_tags
}
