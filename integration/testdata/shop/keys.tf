locals {
  owner = { Effect = "Allow", Action = "kms:*", Resource = "*", Principal = { AWS = "arn:aws:iam::${data.aws_caller_identity.current.account_id}:root" } }
  user  = { Effect = "Allow", Action = ["kms:Decrypt", "kms:Encrypt"], Resource = "*", Principal = { AWS = aws_iam_role.shop.arn } }
}

resource "aws_kms_key" "data" {
  for_each    = toset(["edited", "reworded"])
  description = each.key
  policy      = jsonencode({ Version = "2012-10-17", Statement = [local.owner, local.user] })
}

resource "aws_kms_key" "granted" {
  description = "granted"
}

resource "aws_kms_grant" "shop" {
  key_id            = aws_kms_key.granted.key_id
  grantee_principal = aws_iam_role.shop.arn
  operations        = ["Decrypt"]
}

resource "aws_ebs_encryption_by_default" "on" {}

resource "aws_ssm_parameter" "password" {
  name  = "password"
  type  = "String"
  value = var.secret
}
