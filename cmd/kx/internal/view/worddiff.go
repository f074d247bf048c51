package view

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	// contextBytes is how much unchanged text stands on each side of a change.
	contextBytes = 24
	hunksShown   = 8
)

var wordOrMark = regexp.MustCompile(`(?s)[\pL\pN_.-]+|.`)

// words shows where two long texts differ, a line a place: ...context [-old-]{+new+} context...
func (v *planView) words(before, after string) {
	old, updated := wordOrMark.FindAllString(before, -1), wordOrMark.FindAllString(after, -1)
	var hunks []lcs.Diff
	for _, edit := range lcs.DiffLines(old, updated) {
		// Edits that only a mark or two separate read better as one.
		if last := len(hunks) - 1; last >= 0 && edit.Start-hunks[last].End <= 2 {
			hunks[last].End, hunks[last].ReplEnd = edit.End, edit.ReplEnd
		} else {
			hunks = append(hunks, edit)
		}
	}
	if len(hunks) == 0 {
		v.line("        (a secret value in it changes)")
	}
	join := func(tokens []string) string { return strings.Join(tokens, "") }
	multiline := strings.Contains(before, "\n")
	for i, hunk := range hunks {
		if i == hunksShown && !v.detail {
			v.abridged = true
			v.line("        ... and %d more places", len(hunks)-i)
			return
		}
		head, tail := join(old[:hunk.Start]), join(old[hunk.End:min(len(old), hunk.End+contextBytes+1)])
		text := leadIn(head)
		if multiline {
			text = fmt.Sprintf("line %d: %s", strings.Count(head, "\n")+1, text)
		}
		if removed := join(old[hunk.Start:hunk.End]); removed != "" {
			text += v.color.Red("[-" + OneLine(v.cut(removed, 2*longValue)) + "-]")
		}
		if added := join(updated[hunk.ReplStart:hunk.ReplEnd]); added != "" {
			text += v.color.Green("{+" + OneLine(v.cut(added, 2*longValue)) + "+}")
		}
		v.line("        %s%s", text, leadOut(tail))
	}
}

// leadIn returns the end of the last line of head.
func leadIn(head string) string {
	head = strings.TrimLeft(head[strings.LastIndex(head, "\n")+1:], " \t")
	if len(head) > contextBytes {
		head = "..." + strings.ToValidUTF8(head[len(head)-contextBytes:], "")
	}
	return OneLine(head)
}

// leadOut returns the start of the first line of tail.
func leadOut(tail string) string {
	tail, _, _ = strings.Cut(tail, "\n")
	if len(tail) > contextBytes {
		tail = strings.ToValidUTF8(tail[:contextBytes], "") + "..."
	}
	return OneLine(tail)
}
