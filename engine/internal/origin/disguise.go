package origin

import (
	"bytes"
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// Disguise makes a stand-in for a sensitive text. Equal texts get equal stand-ins.
type Disguise func(text string) string

// Unlike changes a text's length and every character but white space, so that whatever is made from the text changes.
func Unlike(text string) string {
	body := strings.TrimRightFunc(text, unicode.IsSpace)
	changed := strings.Map(func(r rune) rune {
		if next := nextInClass(r); next != r || unicode.IsSpace(r) {
			return next
		}
		return 'q'
	}, body)
	if changed == "" {
		return text
	}
	return changed + changed[len(changed)-1:] + text[len(body):]
}

// Alike changes every letter and digit, and keeps the length and the punctuation. An address, a version or base64 stays
// valid, for templates and scripts that refuse the stand-in that Unlike makes.
func Alike(text string) string {
	if plain, err := base64.StdEncoding.DecodeString(text); err == nil && len(plain) > 3 && isText(plain) {
		return base64.StdEncoding.EncodeToString([]byte(Alike(string(plain))))
	}
	if len(text) > 1 && text[0] == 'v' && unicode.IsDigit(rune(text[1])) { // a version
		return "v" + strings.Map(nextInClass, text[1:])
	}
	if changed := strings.Map(nextInClass, text); changed != text {
		return changed
	}
	return Unlike(text)
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}

// nextInClass keeps hexadecimal digits hexadecimal, and never gives a 0, which a number must not start with.
func nextInClass(r rune) rune {
	for _, class := range [...][2]rune{{'1', '9'}, {'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'}} {
		if first, last := class[0], class[1]; r >= first && r <= last {
			return first + (r-first+1)%(last-first+1)
		}
	}
	switch {
	case r == '0':
		return '5'
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		return 'x'
	}
	return r
}

// Scalar returns the stand-in for a string, a number or a boolean, of the same type.
func (d Disguise) Scalar(value object.JSON) object.JSON {
	switch value.Type() {
	case object.String:
		return object.Quote(d(value.Text()))
	case object.Bool:
		return object.Encode(string(value) == "false")
	case object.Number:
		changed := bytes.Clone(value)
		for i := 0; i < len(changed) && changed[i] != 'e' && changed[i] != 'E'; i++ {
			changed[i] = byte(nextInClass(rune(changed[i])))
		}
		return changed
	}
	return value
}

// Matching returns a value with a stand-in for each scalar in it whose text is sensitive.
func (d Disguise) Matching(value object.JSON, sensitive func(text string) bool) object.JSON {
	switch value.Type() {
	case object.Mapping:
		members := value.Entries()
		for i := range members {
			members[i].Value = d.Matching(members[i].Value, sensitive)
		}
		return object.NewObject(members)
	case object.Array:
		elements := value.List()
		for i := range elements {
			elements[i] = d.Matching(elements[i], sensitive)
		}
		return object.NewArray(elements)
	}
	if sensitive(scalarText(value)) {
		return d.Scalar(value)
	}
	return value
}

// Document is Matching for what may be an object, whose identity and labels are never sensitive.
func (d Disguise) Document(value object.JSON, sensitive func(text string) bool) object.JSON {
	changed := d.Matching(value, sensitive)
	if value.Field("apiVersion") == nil || value.Field("kind") == nil {
		return changed
	}
	for _, path := range append(identityPaths(), []any{"type"}, []any{"metadata", "labels"}) {
		changed = with(changed, path, value.Get(path...))
	}
	if value.Field("kind").Is("Secret") {
		// Steps decode these, so they must stay base64.
		for key, encoded := range value.Field("data").Members() {
			if plain, err := base64.StdEncoding.DecodeString(encoded.Text()); err == nil && sensitive(encoded.Text()) {
				changed = with(changed, []any{"data", key.Text()}, object.Quote(base64.StdEncoding.EncodeToString([]byte(d(string(plain))))))
			}
		}
	}
	return changed
}

// File returns a decrypted file with stand-ins for its sensitive values. It takes YAML, JSON, lines of key=value, and a
// file that is one value as a whole.
func (d Disguise) File(text []byte, sensitive func(text string) bool) []byte {
	if sensitive(string(text)) {
		return []byte(d(string(text)))
	}
	documents, findings := manifest.File{}.Documents(text)
	var parts [][]byte
	if len(findings) == 0 && len(documents) > 0 && documents[0].Value.Type() >= object.Array {
		for _, document := range documents {
			parts = append(parts, manifest.Emit(d.Document(document.Value, sensitive)))
		}
		return bytes.Join(parts, []byte("---\n"))
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		key, value, _ := strings.Cut(line, "=")
		if bare := strings.Trim(value, " \"`"); sensitive(value) {
			line = key + "=" + d(value)
		} else if sensitive(bare) {
			line = key + "=" + strings.Replace(value, bare, d(bare), 1)
		}
		parts = append(parts, []byte(line))
	}
	return bytes.Join(parts, []byte("\n"))
}
