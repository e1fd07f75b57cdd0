// Package integration tests driftaudit against real OpenTofu, the real AWS
// provider and moto, all on loopback. Run it with "bash .ci/iac".
package integration
