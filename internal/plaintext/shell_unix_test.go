//go:build unix

package plaintext

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFoldedCommandsGiveTheShellTheSameArguments(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	quotings := []func(string) string{
		func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" },
		func(s string) string {
			return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(s) + `"`
		},
		func(s string) string { return `\` + strings.Join(strings.Split(s, ""), `\`) },
	}
	var script, want strings.Builder
	for range 400 {
		line, width := `printf '<%s>\n'`, 16+random.IntN(70)
		for range 1 + random.IntN(5) {
			argument := "-" + randomText(random, 150)
			line += " " + quotings[random.IntN(len(quotings))](argument)
			want.WriteString("<" + argument + ">\n")
		}
		folded := Command(line, width, "    ")
		requireFit(t, folded, width)
		script.WriteString(folded)
	}
	if diff := cmp.Diff(want.String(), runShell(t, script.String())); diff != "" {
		t.Error(diff)
	}
}

func TestFoldedBlockPrintsTheSameText(t *testing.T) {
	text := "[\n  \"" + strings.Repeat("arn:aws:iam::${a}/`b`\\\"", 9) + "\"\n]\n"
	folded := Block(text, 40, "")
	requireFit(t, folded, 40)
	if got := runShell(t, folded); got != text {
		t.Errorf("got %q, want %q", got, text)
	}
}

func runShell(t *testing.T, script string) string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh")
	shell.Dir, shell.Stdin = t.TempDir(), strings.NewReader(script)
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("sh: %v\n%s", err, out)
	}
	return string(out)
}
