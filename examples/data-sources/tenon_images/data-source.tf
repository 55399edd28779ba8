data "tenon_images" "al2023" {
  alias = "al2023@latest"
}

output "release" {
  value = data.tenon_images.al2023.release
}
