variable "name" {
  description = "The class's name."
  type        = string
}

variable "role" {
  description = "The IAM role of the nodes."
  type        = string
}

variable "discovery" {
  description = "The value of the tag karpenter.sh/discovery on the subnets and security groups."
  type        = string
}

variable "image" {
  description = "The nodes' image, as an alias."
  type        = string
}

variable "rollout" {
  description = "The rollout attribute of each pool that has none of its own."
  type        = any
  default     = null
}

# The type is any, because an object type would drop a misspelt key before the provider could refuse it.
variable "pools" {
  description = "The pools, by name. Each key of a pool is optional, and means what it does in tenon_node_pool."
  type        = any

  validation {
    condition = alltrue([
      for pool in var.pools :
      length(setsubtract(keys(pool), ["disruption", "labels", "limits", "min_nodes", "requirements", "rollout", "taints", "weight"])) == 0
    ])
    error_message = "The keys of a pool are disruption, labels, limits, min_nodes, requirements, rollout, taints and weight."
  }
}
