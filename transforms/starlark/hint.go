package starlark

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/syntax"
)

// withHint adds the remedy to a syntax error on a line that is Python and not Starlark.
func withHint(err error, source string) error {
	failure, ok := errors.AsType[syntax.Error](err)
	lines := strings.Split(source, "\n")
	if !ok || failure.Pos.Line < 1 || int(failure.Pos.Line) > len(lines) {
		return err
	}
	for _, habit := range []struct{ pattern, hint string }{
		{`^\s*(import|from)\b`, "Starlark has no import: json, yaml, re and base64 are already there, and load() reads other files; for Python, name the file .py"},
		{`\bdel\s`, "Starlark has no del: use obj.pop(key)"},
		{`\b(try|except|raise)\b`, "Starlark has no exceptions: use obj.get(key), and fail(message)"},
		{`\bf["']`, "Starlark has no f-strings: use % or format()"},
		{`\sis\s`, "Starlark has no 'is': use == or !="},
	} {
		if regexp.MustCompile(habit.pattern).MatchString(lines[failure.Pos.Line-1]) {
			return fmt.Errorf("%w; %s", err, habit.hint)
		}
	}
	return err
}
