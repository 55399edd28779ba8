data "aws_caller_identity" "this" {}

data "aws_partition" "this" {}

resource "aws_iam_role" "this" {
  for_each = {
    cluster    = "eks.amazonaws.com"
    node       = "ec2.amazonaws.com"
    controller = "pods.eks.amazonaws.com"
  }

  name = "${var.name}-${each.key}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = each.value }, Action = ["sts:AssumeRole", "sts:TagSession"] }]
  })
}

resource "aws_iam_role_policy_attachment" "managed" {
  for_each = {
    AmazonEKSClusterPolicy             = "cluster"
    AmazonEKSWorkerNodePolicy          = "node"
    AmazonEKS_CNI_Policy               = "node"
    AmazonEC2ContainerRegistryPullOnly = "node"
  }

  role       = aws_iam_role.this[each.value].name
  policy_arn = "arn:${data.aws_partition.this.partition}:iam::aws:policy/${each.key}"
}

# Whoever runs Terraform needs these permissions too, for the first nodes and for the destroy.
data "tenon_iam_policy" "controller" {
  cluster_name       = var.name
  account_id         = data.aws_caller_identity.this.account_id
  region             = var.region
  node_roles         = [aws_iam_role.this["node"].name]
  interruption_queue = aws_sqs_queue.interruptions.name
}

resource "aws_iam_role_policy" "controller" {
  role   = aws_iam_role.this["controller"].name
  policy = data.tenon_iam_policy.controller.json
}

resource "aws_eks_pod_identity_association" "controller" {
  cluster_name    = aws_eks_cluster.this.name
  namespace       = "tenon-system"
  service_account = "tenon"
  role_arn        = aws_iam_role.this["controller"].arn
}
