package author

import (
	"fmt"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

func PrintCase(t *view.Terminal, name string, result Verdict, detail string) {
	colors := t.OutColor
	paint := map[Verdict]func(string) string{Passed: colors.Green, Failed: colors.Red, Updated: colors.Yellow}[result]
	fmt.Fprintln(t.Out, paint(fmt.Sprintf("%-7s", result)), view.Printable(name))
	for line := range strings.Lines(view.Printable(detail)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "-"):
			line = colors.Red(line)
		case strings.HasPrefix(line, "+"):
			line = colors.Green(line)
		}
		fmt.Fprintln(t.Out, "   ", line)
	}
}
