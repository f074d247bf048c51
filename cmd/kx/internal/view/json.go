package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// NewJSONEncoder returns the encoder for all JSON that kx prints. JSON lets C1 controls and direction marks stand in a
// string as they are, from where they could drive a terminal or reorder a log line, so this one escapes them.
func NewJSONEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(EscapeJSON(out))
	encoder.SetEscapeHTML(false)
	return encoder
}

// EscapeJSON returns a writer for JSON that is encoded already, which escapes what NewJSONEncoder does.
func EscapeJSON(out io.Writer) io.Writer { return &jsonEscaper{out: out} }

type jsonEscaper struct {
	out io.Writer
	// partial is the start of a character that the last write ended in.
	partial []byte
}

// Write need not track strings, since valid JSON has these characters nowhere else.
func (e *jsonEscaper) Write(data []byte) (int, error) {
	text := append(e.partial, data...)
	var escaped bytes.Buffer
	for len(text) > 0 && utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.Write(text[:size])
		}
		text = text[size:]
	}
	e.partial = bytes.Clone(text)
	if _, err := e.out.Write(escaped.Bytes()); err != nil {
		return 0, err
	}
	return len(data), nil
}
