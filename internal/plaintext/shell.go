package plaintext

import (
	"strings"
	"unicode/utf8"
)

const (
	continuation = " \\\n"
	// breakRoom is the most that ending a line can add: a quote or a space, and a backslash.
	breakRoom = 2
)

// Command folds a one-line POSIX shell command into lines of at most width
// columns that paste as the same arguments. A word too long for a line goes on
// at the left edge, since an indent would split it. The line is cleaned first.
func Command(line string, width int, indent string) string {
	words, comment := shellWords(Clean(line))
	f := folder{limit: max(width, columns(indent)+minRoom)}
	if comment != "" {
		// A backslash does not continue a comment, so it gets lines of its own.
		f.out.WriteString(Wrap(comment[1:], width, indent+"# ", indent+"# "))
	}
	if len(words) == 0 {
		return f.out.String()
	}
	hanging := indent + "  "
	f.write(indent)
	broken := f.word(words[0])
	for i := 1; i < len(words); i++ {
		needed := words[i].columns()
		switch {
		case words[i].isFlag() && i+1 < len(words) && !words[i+1].isFlag():
			// A flag moves down with its value.
			needed += 1 + words[i+1].columns()
		case words[i-1].isFlag() && columns(hanging)+needed+breakRoom > f.limit:
			// No line can hold this value, so it may as well start beside its flag.
			needed = minRoom
		}
		if !broken && f.column+1+needed+breakRoom <= f.limit {
			f.write(" ")
		} else {
			f.newLine(continuation, hanging)
		}
		broken = f.word(words[i])
	}
	return f.out.String() + "\n"
}

// Block cleans and indents JSON for copying. A JSON string cannot be broken, so
// if a line is too long the block becomes a shell command that prints it.
func Block(text string, width int, indent string) string {
	var plain, folded folder
	folded.limit = max(width, columns(indent)+minRoom)
	folded.newLine(indent+"cat <<EOF\n", "")
	fits := true
	for line := range strings.SplitSeq(CleanLines(text), "\n") {
		line = indent + line
		fits = fits && columns(line) <= width
		plain.newLine(line+"\n", "")
		folded.word(hereDocWord(line))
		folded.newLine("\n", "")
	}
	if fits {
		return plain.out.String()
	}
	return folded.out.String() + "EOF\n"
}

func hereDocWord(line string) word {
	var w word
	for _, r := range line {
		text := string(r)
		if strings.ContainsRune("\\$`", r) {
			text = `\` + text
		}
		w = append(w, atom{text: text})
	}
	return w
}

// An atom is a character, or a backslash and the character that it escapes.
type atom struct {
	text string
	// quoted is set when single quotes are open after it.
	quoted bool
}

type word []atom

func (w word) columns() int {
	total := 0
	for _, a := range w {
		total += columns(a.text)
	}
	return total
}

func (w word) isFlag() bool { return w[0].text == "-" }

// shellWords splits line at its unquoted spaces.
func shellWords(line string) (words []word, comment string) {
	var current word
	var quote rune
	for line != "" {
		r, size := utf8.DecodeRuneInString(line)
		switch {
		case r == '#' && quote == 0 && current == nil:
			return words, line
		case r == '\\' && quote != '\'':
			_, escaped := utf8.DecodeRuneInString(line[size:])
			size += escaped
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case r == quote:
			quote = 0
		}
		between := r == ' ' && quote == 0
		if !between {
			current = append(current, atom{text: line[:size], quoted: quote == '\''})
		}
		if line = line[size:]; current != nil && (between || line == "") {
			words, current = append(words, current), nil
		}
	}
	return words, ""
}

type folder struct {
	out           strings.Builder
	column, limit int
}

func (f *folder) write(text string) {
	f.out.WriteString(text)
	f.column += columns(text)
}

func (f *folder) newLine(end, start string) {
	f.out.WriteString(end)
	f.column = 0
	f.write(start)
}

// word writes w, breaking it wherever the line is full, and reports whether it had to.
func (f *folder) word(w word) bool {
	for broken := false; ; broken = true {
		n := f.fitting(w)
		for _, a := range w[:n] {
			f.write(a.text)
		}
		switch {
		case n == len(w):
			return broken
		case w[n-1].quoted:
			f.newLine("'\\\n", "'")
		default:
			f.newLine("\\\n", "")
		}
		w = w[n:]
	}
}

// fitting returns how many atoms of w go on this line: at least one.
func (f *folder) fitting(w word) int {
	column, afterSeparator := f.column, 0
	for i, a := range w {
		if column += columns(a.text); column+breakRoom > f.limit && i > 0 {
			if afterSeparator > 0 {
				return afterSeparator
			}
			return i
		}
		if isSeparator(rune(a.text[0])) && column > f.limit/2 {
			afterSeparator = i + 1
		}
	}
	return len(w)
}
