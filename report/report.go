// Package report writes an audit's report in each format, reads saved reports,
// and delivers findings to ticket queues and chat.
package report

import (
	"fmt"
	"io"
	"strings"

	"driftaudit/audit"
	"driftaudit/internal/sets"
)

// Options adjust the table format. The other formats ignore them.
type Options struct {
	// Color turns on ANSI colour.
	Color bool
	// Width is the terminal's width in columns. Zero means 80.
	Width int
}

type format struct {
	name  string
	write func(io.Writer, *audit.Report, Options) error
}

var formats = []format{
	{"table", writeTable},
	{"json", writeJSON},
}

// Formats returns the names that Write takes, the default first.
func Formats() []string {
	return sets.Map(formats, func(f format) string { return f.name })
}

// Write writes r in the named format. Equal reports give equal bytes.
func Write(w io.Writer, r *audit.Report, format string, opts Options) error {
	for _, f := range formats {
		if strings.EqualFold(f.name, format) {
			return f.write(w, r, opts)
		}
	}
	return fmt.Errorf("%.40q is not a format: use one of %s", format, strings.Join(Formats(), ", "))
}
