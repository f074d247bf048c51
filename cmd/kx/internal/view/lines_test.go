package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/engine"
)

func TestInputCannotStartALine(t *testing.T) {
	const text = "one\nerror: two"
	var out strings.Builder
	terminal := NewTerminal(nil, &out, &out)
	terminal.Warn(text)
	terminal.Note(engine.Event{Message: text})
	terminal.Fail(ErrorText(fmt.Errorf("in prod: %w", engine.Findings{{Message: text}, {Message: "next"}})))
	assert.Equal(t, "warning: one\n  | error: two\none\n  | error: two\nerror: in prod: one\n  | error: two\nnext\n", out.String())
}

func TestTextIsNoCommandForCI(t *testing.T) {
	for text, want := range map[string]string{
		"::error::x":          `:\x3aerror::x`,
		"a\n \t::add-mask::x": "a\n \t:\\x3aadd-mask::x",
		"see ##[error]x":      `see ##\x5berror]x`,
		"##vso[task.x]":       `##vso\x5btask.x]`,
		"fe80::1 ## [a]":      "fe80::1 ## [a]",
	} {
		assert.Equal(t, want, Printable(text))
	}
}
