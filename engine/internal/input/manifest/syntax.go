package manifest

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	yaml2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/object"
)

// explain turns the YAML library's error into a finding on the right line. It never quotes the text: a document that
// does not parse may be a Secret, whose values nobody has been able to read and mask.
func (src *origin) explain(document *yaml.Node, err error) Finding {
	lines := bytes.Split(bytes.TrimSuffix(src.text, []byte("\n")), []byte("\n"))
	rule := RuleSyntax
	line, problem := splitError(err)
	switch {
	case errors.Is(err, errSecondDocument):
		line, problem = afterDocument(lines, root(document))
	case strings.HasPrefix(problem, "unknown anchor '"):
		alias := "*" + strings.TrimSuffix(strings.TrimPrefix(problem, "unknown anchor '"), "' referenced")
		line = firstLine(lines, func(line []byte) bool {
			before, _, found := bytes.Cut(line, []byte(alias))
			return found && !bytes.Contains(before, []byte("#"))
		})
		problem = "this alias has no anchor before it in the same document; put the value in quotes if it is text"
	case problem == "control characters are not allowed":
		line = firstLine(lines, func(line []byte) bool {
			return bytes.ContainsFunc(line, func(r rune) bool { return r != '\t' && !object.Printable(r) })
		})
		problem += `; write them as escapes in double quotes, such as "\e"`
	case strings.HasPrefix(problem, "exceeded max depth"):
		rule, problem = RuleLimit, "values nest deeper than "+strconv.Itoa(object.MaxDepth)+" levels"
	default:
		line = min(problemLine(src.text, line, problem), len(lines))
		problem = "invalid YAML: " + problem + hint(lines[:line], problem)
	}
	return src.within(max(line, 1), 1).Errorf(rule, "%s", problem)
}

// splitError takes "yaml: line 3: problem" apart.
func splitError(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		number, after, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		problem = after
	}
	return line, problem
}

// problemLine corrects the library's line. Version 3 names the start of the enclosing construct, which is best for
// one that is never closed; version 2 names the offending token. Both count from 0 when their parser fails, and
// from 1 when their scanner does.
func problemLine(text []byte, line int, problem string) int {
	unclosed := problem == "could not find expected ':'" || problem == "found unexpected end of stream" ||
		strings.HasPrefix(problem, "did not find expected ','")
	if !unclosed {
		var nothing struct{}
		if err := yaml2.Unmarshal(text, &nothing); err != nil {
			if other, same := splitError(err); same == problem {
				line = other
			}
		}
	}
	for _, fromParser := range []string{"expected key", "expected '-'", "expected ','", "expected node", "expected <", "undefined tag"} {
		if strings.Contains(problem, fromParser) {
			line++
		}
	}
	return max(line, 1)
}

// hint guesses the cause of a problem on the last of the lines. The mistake itself may be on the one before.
func hint(lines [][]byte, problem string) string {
	line, near := lines[len(lines)-1], lines[max(len(lines)-2, 0):]
	comment := func(line []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")) }
	indent := line[:len(line)-len(bytes.TrimLeft(line, " \t\u00a0"))]
	switch {
	case bytes.Contains(indent, []byte("\t")):
		return "; indent with spaces, not tabs"
	case bytes.Contains(bytes.Join(near, nil), []byte("\u00a0")):
		return "; there is a no-break space (U+00A0), which YAML does not take for a space"
	case bytes.HasPrefix(line, []byte("```")):
		return "; remove the Markdown fence"
	case comment(lines[0]) || slices.ContainsFunc(near, comment):
		return `; "//" starts no comment in YAML or JSON`
	case bytes.HasPrefix(line, []byte("<<<<<<<")), bytes.HasPrefix(line, []byte("=======")):
		return "; resolve the merge conflict"
	case bytes.Contains(line, []byte("{{")):
		return "; if this is a template, render it first"
	case bytes.Contains(line, []byte("${")):
		return "; inside braces or brackets, put a ${variable} in quotes"
	case problem == "found unexpected end of stream":
		return "; a quote is not closed"
	case strings.HasPrefix(problem, "mapping values"):
		return `; check the indentation, and put a value that holds ": " in quotes`
	case strings.Contains(problem, "expected key"), strings.Contains(problem, "expected '-'"):
		return "; check the indentation"
	case strings.Contains(problem, "cannot start any token"):
		return "; put the value in quotes"
	}
	return ""
}

func firstLine(lines [][]byte, matches func([]byte) bool) int {
	return slices.IndexFunc(lines, matches) + 1
}

// afterDocument finds the text that follows a complete document.
func afterDocument(lines [][]byte, top *yaml.Node) (line int, problem string) {
	if end := firstLine(lines, func(line []byte) bool { return bytes.HasPrefix(line, []byte("...")) }); end > 0 {
		return end + firstLine(lines[end:], hasContent), `text follows the "..." that ends a document, and kubectl would drop it; put "---" before it`
	}
	last := top
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	end := min(last.Line, len(lines))
	return end + firstLine(lines[end:], func(line []byte) bool {
		return hasContent(line) && len(line)-len(bytes.TrimLeft(line, " ")) < top.Column
	}), `text follows the end of the document, and kubectl would drop it; check the indentation, or put "---" before it`
}

func hasContent(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] != '#'
}
