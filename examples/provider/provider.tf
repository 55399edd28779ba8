provider "tenon" {
  cluster_name = "sandbox"
  region       = "us-east-1"
}
