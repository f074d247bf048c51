package sops

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Leftover is a place in a value that still holds what SOPS encrypted.
type Leftover struct {
	Path fieldpath.Path
	// WholeFile says that the text there is a file as sops wrote it, which a program in the cluster could decrypt.
	WholeFile bool
	// KeysBeside says that a mapping on the way there has a "sops" section.
	KeysBeside bool
}

// Cause ends a sentence about the value.
func (l Leftover) Cause() string {
	switch {
	case l.WholeFile:
		return "holds a file that is encrypted with SOPS, which kx does not decrypt inside other text; give it as a values file or to a secretGenerator"
	case l.KeysBeside:
		return "is encrypted with SOPS, in a place where kx cannot decrypt it, such as a chart's own files or a List; move it to a source or a values file of its own"
	}
	return `is encrypted with SOPS, but the "sops" section that decrypts it is missing; use the whole file as sops wrote it`
}

// embeddedValue matches an encrypted value inside other text. It is strict, so that prose about SOPS does not count.
var embeddedValue = regexp.MustCompile(`ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]{16,},tag:[\w+/=]{16,},type:(?:str|int|float|bool|bytes|time)\]`)

// markers are the marker itself and, for each of the three offsets that it can have in base64, what it becomes there.
var markers = func() [][]byte {
	forms := [][]byte{[]byte(marker)}
	for offset := range 3 {
		text := marker[offset:]
		forms = append(forms, base64.StdEncoding.AppendEncode(nil, []byte(text[:len(text)/3*3])))
	}
	return forms
}()

// Leftovers returns the places in a value that are still encrypted, in plain text or in base64.
func Leftovers(value object.JSON) (found []Leftover) {
	if !slices.ContainsFunc(markers, func(form []byte) bool { return bytes.Contains(value, form) }) {
		return nil
	}
	below := func(step any, child object.JSON) {
		for _, l := range Leftovers(child) {
			l.Path, l.KeysBeside = append(fieldpath.Path{step}, l.Path...), l.KeysBeside || hasKeys(value)
			found = append(found, l)
		}
	}
	for key, member := range value.Members() {
		below(key.Text(), member)
	}
	for i, element := range value.Elements() {
		below(i, element)
	}
	if value.Type() != object.String {
		return found
	}
	text := []byte(value.Text())
	if decoded, err := base64.StdEncoding.DecodeString(value.Text()); err == nil {
		text = decoded
	}
	if !encryptedValue.Match(text) && !embeddedValue.Match(text) {
		return nil
	}
	return []Leftover{{WholeFile: split("", text) != nil}}
}

// CheckValues refuses variables or a chart's values that are still encrypted. A template may put them through a hash or
// another encoding, where they would go unnoticed. What has its keys with it may be meant for the cluster to decrypt.
func CheckValues(values object.JSON) error {
	for _, l := range Leftovers(values) {
		if hasKeys(values) || !l.WholeFile && !l.KeysBeside {
			return fmt.Errorf("the value of %s %s", l.Path, l.Cause())
		}
	}
	return nil
}
