package view

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/engine"
)

// Terminal is the command's three streams: data goes to out, progress and warnings to err.
type Terminal struct {
	In                 io.Reader
	Out, Err           io.Writer
	OutColor, ErrColor Palette
}

func NewTerminal(in io.Reader, out, err io.Writer) *Terminal {
	return &Terminal{In: in, Out: out, Err: err, OutColor: paletteFor(out), ErrColor: paletteFor(err)}
}

func (t *Terminal) Fail(message string) { t.report("error:", t.ErrColor.Red, message) }
func (t *Terminal) Warn(message string) { t.report("warning:", t.ErrColor.Yellow, continued(message)) }

func (t *Terminal) report(label string, paint func(string) string, message string) {
	text := wrap(label+" "+Printable(flagname.Text(message)), "", WidthOf(t.Err))
	fmt.Fprintln(t.Err, paint(label)+strings.TrimPrefix(text, label))
}

// Note shows an event that is about the run rather than an object.
func (t *Terminal) Note(event engine.Event) {
	fmt.Fprintln(t.Err, t.ErrColor.Dim(Printable(continued(flagname.Text(event.Message)))))
}

// JSON writes an indented document to stdout.
func (t *Terminal) JSON(value any) error {
	encoder := NewJSONEncoder(t.Out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Printable spells out the control characters in text from users, guests or servers, so that it cannot drive the
// terminal or a CI system. Newlines and tabs stay.
func Printable(text string) string {
	isControl := func(r rune) bool {
		return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
	}
	text = withoutCICommands(strings.ToValidUTF8(text, "\uFFFD"))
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

// TerminalFD returns the descriptor behind a stream, if that is a terminal.
func TerminalFD(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	fd := int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// Palette colours text where the stream takes colour.
type Palette bool

func paletteFor(stream io.Writer) Palette {
	if os.Getenv("NO_COLOR") != "" {
		return false
	}
	if force := os.Getenv("CLICOLOR_FORCE"); force != "" && force != "0" {
		return true
	}
	_, ok := TerminalFD(stream)
	return Palette(ok && os.Getenv("TERM") != "dumb")
}

func (p Palette) paint(code, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (p Palette) Bold(text string) string   { return p.paint("1", text) }
func (p Palette) Dim(text string) string    { return p.paint("2", text) }
func (p Palette) Red(text string) string    { return p.paint("31", text) }
func (p Palette) Green(text string) string  { return p.paint("32", text) }
func (p Palette) Yellow(text string) string { return p.paint("33", text) }
func (p Palette) Cyan(text string) string   { return p.paint("36", text) }

// Warnings shows the findings that deserve attention in the midst of other work; kx lint shows them all.
func (t *Terminal) Warnings(findings []engine.Finding) {
	const shown = 20
	count := 0
	for _, finding := range findings {
		if finding.Severity != engine.SeverityWarning {
			continue
		}
		count++
		if count <= shown {
			t.Warn(finding.String())
		}
	}
	if count > shown {
		t.Warn(fmt.Sprintf("%d more; kx lint lists them all", count-shown))
	}
}
