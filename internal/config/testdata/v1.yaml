# Frozen: every later release must read this file as the first one did.
suppress:
  - id: 12e4567890123456
    reason: replaced in the next maintenance window
    until: 2027-03-15
  - {check: "node-*", resource: "batch/*", account: 012345678901, region: eu-west-1, reason: short-lived nodes}
accept_not_checked:
  - call: "kms:Get*"
    resource: "arn:aws:kms:*:999988887777:*"
    reason: owned by the security account
expect:
  - {from: shop/api, to: orders-db, port: 5432}
  - {from: shop/api, to: sg-0d15, port: 53/udp}
