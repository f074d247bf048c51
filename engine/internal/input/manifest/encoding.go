package manifest

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// toUTF8 returns data as UTF-8 with LF line ends, a final one included, and no byte order mark.
func toUTF8(file string, data []byte) ([]byte, Findings) {
	fail := func(before []byte, message string) ([]byte, Findings) {
		at := Position{File: file, Line: bytes.Count(before, []byte("\n")) + 1, Column: 1}
		return nil, Findings{at.Errorf(RuleEncoding, "%s; save the file as UTF-8", message)}
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return fail(nil, "the file is in UTF-32")
	}
	if order := utf16Order(data); order != nil {
		var ok bool
		if data, ok = fromUTF16(data, order); !ok {
			return fail(data, "this line is not valid UTF-16")
		}
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if bytes.IndexByte(data, '\r') >= 0 {
		for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
			data = bytes.ReplaceAll(data, []byte(end), []byte("\n"))
		}
	}
	if !utf8.Valid(data) {
		valid := 0
		for line := range bytes.Lines(data) {
			if !utf8.Valid(line) {
				break
			}
			valid += len(line)
		}
		return fail(data[:valid], "this line is not valid UTF-8")
	}
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data[:len(data):len(data)], '\n')
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its byte order mark or, as YAML allows, by a first character in ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

// fromUTF16 returns as much as it could decode, and whether that is all.
func fromUTF16(data []byte, order binary.ByteOrder) (text []byte, ok bool) {
	text = make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if data = data[2:]; len(data) < 2 {
				return text, false
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return text, false
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, len(data) == 0
}
