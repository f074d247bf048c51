package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/kx-engine/kx/engine"
)

// terminal is the command's three streams: data goes to out, progress and warnings to err.
type terminal struct {
	in                 io.Reader
	out, err           io.Writer
	outColor, errColor palette
}

func newTerminal(in io.Reader, out, err io.Writer) *terminal {
	return &terminal{in: in, out: out, err: err, outColor: paletteFor(out), errColor: paletteFor(err)}
}

func (t *terminal) fail(message string) { t.report("error:", t.errColor.red, message) }
func (t *terminal) warn(message string) { t.report("warning:", t.errColor.yellow, message) }

func (t *terminal) report(label string, paint func(string) string, message string) {
	text := wrap(label+" "+printable(message), "", widthOf(t.err))
	fmt.Fprintln(t.err, paint(label)+strings.TrimPrefix(text, label))
}

// note shows an event that is about the run rather than an object.
func (t *terminal) note(event engine.Event) {
	fmt.Fprintln(t.err, t.errColor.dim(printable(event.Message)))
}

// json writes an indented document to stdout.
func (t *terminal) json(value any) error {
	encoder := json.NewEncoder(t.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printable spells out the control characters in text from users, guests or servers, so that it cannot drive the
// terminal. Newlines and tabs stay.
func printable(text string) string {
	isControl := func(r rune) bool {
		return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, isControl) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if isControl(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// terminalFD returns the descriptor behind a stream, if that is a terminal.
func terminalFD(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	fd := int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// palette colours text where the stream takes colour.
type palette bool

func paletteFor(stream io.Writer) palette {
	if os.Getenv("NO_COLOR") != "" {
		return false
	}
	if force := os.Getenv("CLICOLOR_FORCE"); force != "" && force != "0" {
		return true
	}
	_, ok := terminalFD(stream)
	return palette(ok && os.Getenv("TERM") != "dumb")
}

func (p palette) paint(code, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (p palette) bold(text string) string   { return p.paint("1", text) }
func (p palette) dim(text string) string    { return p.paint("2", text) }
func (p palette) red(text string) string    { return p.paint("31", text) }
func (p palette) green(text string) string  { return p.paint("32", text) }
func (p palette) yellow(text string) string { return p.paint("33", text) }
func (p palette) cyan(text string) string   { return p.paint("36", text) }
