output "ids" {
  value = merge(
    { for name, group in merge(aws_security_group.inline, aws_security_group.plain) : name => group.id },
    { for name, store in module.store : name => store.group },
    { for name, key in aws_kms_key.data : name => key.key_id },
    {
      vpc     = aws_vpc.shop.id
      node    = aws_security_group.node.id
      jump    = aws_instance.jump.id
      relay   = aws_network_interface.relay.id
      idle    = aws_launch_template.fleet["idle"].id
      granted = aws_kms_key.granted.key_id
      grant   = aws_kms_grant.shop.grant_id
      role    = aws_iam_role.shop.arn
      root    = local.owner.Principal.AWS
    },
  )
}
