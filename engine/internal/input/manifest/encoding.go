package manifest

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// Text returns a file's content as UTF-8 with LF line ends, a final one included, and no byte order mark.
func (f File) Text(data []byte) ([]byte, Findings) {
	if !utf8.Valid(data) { // decoding makes a copy, which most files do not need
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot decode
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if bytes.IndexByte(data, '\r') >= 0 {
		for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
			data = bytes.ReplaceAll(data, []byte(end), []byte("\n"))
		}
	}
	if !isText(data) {
		at := Position{File: f.Name, Line: 1, Column: 1}
		for line := range bytes.Lines(data) {
			if !isText(line) {
				break
			}
			at.Line++
		}
		return nil, Findings{at.Errorf(RuleEncoding, "this line is not valid UTF-8 text; save the file as UTF-8")}
	}
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data[:len(data):len(data)], '\n')
	}
	return data, nil
}

// isText is false for UTF-32, and for UTF-16 without a byte order mark, since both have zero bytes.
func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// IsBlank reports whether a YAML or JSON file holds no value: nothing but space, comments, separators and nulls.
func IsBlank(data []byte) bool {
	documents, findings := File{}.documents(data)
	for _, d := range documents {
		if d.decode() != nil || !d.Value.Unset() {
			return false
		}
	}
	return len(findings) == 0
}
