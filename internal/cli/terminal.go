package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

const (
	defaultWidth = 80
	// widestProse keeps paragraphs readable on a wide terminal.
	widestProse = 120
)

// terminalWidth returns the width of stream, or 0 if it is not a terminal.
func terminalWidth(stream io.Writer) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return defaultWidth
}

// textWidth is the width for plain text on standard output.
func textWidth(c *cli.Context) int {
	if width := terminalWidth(c.App.Writer); width > 0 {
		return min(max(width, 40), widestProse)
	}
	return defaultWidth
}

func wantsColor(c *cli.Context) bool {
	return terminalWidth(c.App.Writer) > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// progress shows a line of progress on a terminal, and returns a function that erases it.
func progress(c *cli.Context) (show func(done, total int), erase func()) {
	if terminalWidth(c.App.ErrWriter) == 0 {
		return nil, func() {}
	}
	longest := 0
	show = func(done, total int) {
		n, _ := fmt.Fprintf(c.App.ErrWriter, "\rReading AWS: %d of %d regions done", done, total)
		longest = max(longest, n)
	}
	return show, func() { fmt.Fprintf(c.App.ErrWriter, "\r%s\r", strings.Repeat(" ", longest)) }
}

// askMFACode prompts on standard error, so that a redirected report stays clean.
func askMFACode(c *cli.Context) (string, error) {
	if stdin, ok := c.App.Reader.(*os.File); !ok || terminalWidth(stdin) == 0 {
		return "", errors.New("the profile needs an MFA code, and there is no terminal to ask on")
	}
	fmt.Fprint(c.App.ErrWriter, "MFA code: ")
	code, err := bufio.NewReader(c.App.Reader).ReadString('\n')
	return strings.TrimSpace(code), err
}
