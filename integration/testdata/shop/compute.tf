data "aws_ami" "any" {
  most_recent = true
  owners      = ["amazon"]
}

resource "aws_eks_cluster" "shop" {
  name     = "shop"
  role_arn = aws_iam_role.shop.arn
  vpc_config {
    subnet_ids         = aws_subnet.zone[*].id
    security_group_ids = [aws_security_group.node.id]
  }
}

resource "aws_launch_template" "fleet" {
  for_each               = toset(["nodes", "batch", "idle"])
  name                   = each.key
  image_id               = data.aws_ami.any.id
  instance_type          = "t3.small"
  vpc_security_group_ids = [aws_security_group.node.id]
  user_data              = base64encode(var.secret)
}

resource "aws_autoscaling_group" "fleet" {
  for_each                  = { nodes = "kubernetes.io/cluster/${aws_eks_cluster.shop.name}", batch = "team" }
  name                      = each.key
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = [aws_subnet.zone[0].id]
  wait_for_capacity_timeout = "0"
  launch_template {
    id      = aws_launch_template.fleet[each.key].id
    version = "1"
  }
  tag {
    key                 = each.value
    value               = "owned"
    propagate_at_launch = true
  }
}

resource "aws_instance" "jump" {
  ami                    = data.aws_ami.any.id
  instance_type          = "t3.nano"
  subnet_id              = aws_subnet.zone[1].id
  vpc_security_group_ids = [aws_security_group.inline["admin"].id]
  tags                   = { Name = "jump" }
}

resource "aws_network_interface" "relay" {
  subnet_id       = aws_subnet.zone[1].id
  description     = "relay"
  security_groups = [aws_security_group.inline["mail"].id]
  lifecycle {
    ignore_changes = [security_groups]
  }
}

resource "aws_network_interface_sg_attachment" "relay" {
  network_interface_id = aws_network_interface.relay.id
  security_group_id    = aws_security_group.plain["extra"].id
}
