// Package audit turns a snapshot into findings, and answers questions about it.
// It does no I/O and reads no clock: the same snapshot gives the same report.
package audit

import "driftaudit/audit/snapshot"

// ExpectedPath is a path that must be open. From and To are ids or names, as for Reach.
type ExpectedPath struct {
	From, To string
	Traffic  snapshot.Traffic
}
