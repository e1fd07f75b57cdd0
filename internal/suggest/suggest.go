// Package suggest finds what a misspelt name was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/xrash/smetrics"
)

// Hint returns `; did you mean "NAME"?` for the nearest candidate, or "" if none is near.
func Hint(typed string, candidates []string) string {
	best, least := "", max(len(typed)/3, 2)+1
	for _, candidate := range candidates {
		if distance := smetrics.WagnerFischer(strings.ToLower(typed), strings.ToLower(candidate), 1, 1, 1); distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
