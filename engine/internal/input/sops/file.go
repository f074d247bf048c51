package sops

import (
	"bytes"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// StandIn takes the place of a text that could not be decrypted. It is also a valid name, and valid base64.
const StandIn = "kxsealed"

const marker = "ENC[AES256_GCM,"

// encryptedValue matches a whole encrypted value, and captures its type.
var encryptedValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:(\w+)\]\s*$`)

// encrypted is a file that SOPS wrote.
type encrypted struct {
	text []byte
	// format is "yaml", "json", "dotenv" or "binary", as sops names them.
	format    string
	documents []*manifest.Document
}

func recognize(data []byte) (file encrypted, ok bool) {
	if isUTF16 := bytes.IndexByte(data[:min(len(data), 4)], 0) >= 0; !isUTF16 && !bytes.Contains(data, []byte(marker)) {
		return file, false
	}
	text, findings := manifest.File{}.Text(data)
	if len(findings) > 0 || !bytes.Contains(text, []byte(marker)) {
		return file, false
	}
	if bytes.Contains(text, []byte("\nsops_mac="+marker)) {
		return encrypted{text: text, format: "dotenv"}, true
	}
	file = encrypted{text: text, format: "yaml"}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		file.format = "json"
	}
	file.documents, findings = manifest.File{}.Documents(text)
	if len(findings) > 0 || len(file.documents) == 0 {
		return file, false
	}
	first := file.documents[0].Value
	if file.format == "json" && len(first.Entries()) == 2 && first.Field("data").Type() == object.String {
		file.format = "binary"
	}
	return file, first.Get("sops", "mac") != nil && !DecryptedInCluster(first)
}

// DecryptedInCluster reports whether an object is for an operator that holds the keys, and so must stay encrypted.
func DecryptedInCluster(obj object.JSON) bool {
	return strings.HasPrefix(obj.Field("kind").Text(), "Sops") && strings.Contains(obj.Field("apiVersion").Text(), "/")
}

// eachSecret visits the values of the decrypted text that were encrypted in the file.
func (e encrypted) eachSecret(plain []byte, visit func(string)) error {
	switch e.format {
	case "binary":
		visit(string(plain))
		return nil
	case "dotenv":
		for line := range strings.Lines(string(plain)) {
			if key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); bytes.Contains(e.text, []byte(key+"="+marker)) {
				visit(value)
			}
		}
		return nil
	}
	documents, findings := manifest.File{}.Documents(plain)
	if len(findings) > 0 {
		return errors.New("once decrypted, it is not valid YAML; see what 'sops decrypt' prints")
	}
	// A document that holds nothing else than the keys of sops is empty once decrypted.
	sealed := slices.DeleteFunc(slices.Clone(e.documents), func(d *manifest.Document) bool { return !d.Value.Delete("sops").Filled() })
	documents = slices.DeleteFunc(documents, func(d *manifest.Document) bool { return !d.Value.Filled() })
	for i, document := range documents[:min(len(documents), len(sealed))] {
		value := document.Value
		if value.Field("apiVersion") != nil && value.Field("kind") != nil {
			// Plans have to say which object they mean, and other objects share its labels.
			value = value.Delete("apiVersion").Delete("kind").Delete("metadata", "name").Delete("metadata", "namespace").Delete("metadata", "labels")
		}
		if document.Value.Field("kind").Is("Secret") {
			value = value.Delete("type")
			for key, encoded := range value.Field("data").Members() {
				if decoded, err := base64.StdEncoding.DecodeString(encoded.Text()); err == nil && isEncrypted(sealed[i].Value.Get("data", key.Text())) {
					visit(string(decoded))
				}
			}
		}
		eachDecrypted(sealed[i].Value, value, visit)
	}
	return nil
}

func isEncrypted(value object.JSON) bool {
	return bytes.HasPrefix(value, []byte(`"`+marker)) && encryptedValue.MatchString(value.Text())
}

func eachDecrypted(sealed, plain object.JSON, visit func(string)) {
	switch plain.Type() {
	case object.Mapping:
		for key, member := range plain.Members() {
			eachDecrypted(sealed.Field(key.Text()), member, visit)
		}
	case object.Array:
		// sops stores a comment in a list as one more element.
		elements := slices.DeleteFunc(sealed.List(), isComment)
		for i, element := range plain.Elements() {
			if i < len(elements) {
				eachDecrypted(elements[i], element, visit)
			}
		}
	case object.String:
		if isEncrypted(sealed) {
			visit(plain.Text())
		}
	case object.Number:
		if isEncrypted(sealed) {
			visit(string(plain))
		}
	}
}

func isComment(value object.JSON) bool {
	return isEncrypted(value) && strings.HasSuffix(value.Text(), "type:comment]")
}

var (
	inlineValue   = regexp.MustCompile(`"?ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:(\w+)\]"?`)
	listedComment = regexp.MustCompile(`(?m)^\s*- ENC\[AES256_GCM,.*type:comment\]$`)
	yamlKeys      = regexp.MustCompile(`(?m)^sops:\n(?:[ \t].*\n|\n)*`)
	dotenvKeys    = regexp.MustCompile(`(?m)^sops_.*\n`)
)

// withStandIns returns the file as it would be decrypted, with a made-up value of the right type for each real one.
func (e encrypted) withStandIns() []byte {
	text := e.text
	switch first := e.documents; {
	case e.format == "binary":
		return []byte(StandIn)
	case e.format == "dotenv":
		return inlineValue.ReplaceAll(dotenvKeys.ReplaceAll(text, nil), []byte(StandIn))
	case isEncrypted(first[0].Value.Field("kind")) && isEncrypted(first[0].Value.Field("apiVersion")):
		return nil // nothing can be said of objects of an unknown kind
	case e.format == "json":
		text = first[0].Value.Delete("sops")
	default:
		// Blank lines keep what follows on the lines that it has in the file.
		text = yamlKeys.ReplaceAllFunc(listedComment.ReplaceAll(text, nil), func(keys []byte) []byte {
			return bytes.Repeat([]byte("\n"), bytes.Count(keys, []byte("\n")))
		})
	}
	return inlineValue.ReplaceAllFunc(text, func(value []byte) []byte {
		switch string(inlineValue.FindSubmatch(value)[1]) {
		case "int", "float":
			return []byte("1")
		case "bool":
			return []byte("false")
		}
		return object.Quote(StandIn)
	})
}

// markerInBase64 is how the marker starts in a Secret's data.
var markerInBase64 = base64.StdEncoding.EncodeToString([]byte(marker))

// FindEncrypted returns the path of a value in an object that is still encrypted, or nil if there is none.
func FindEncrypted(value object.JSON) []any {
	if !bytes.Contains(value, []byte(marker)) && !bytes.Contains(value, []byte(markerInBase64)) {
		return nil
	}
	for key, member := range value.Members() {
		if path := FindEncrypted(member); path != nil {
			return append([]any{key.Text()}, path...)
		}
	}
	for i, element := range value.Elements() {
		if path := FindEncrypted(element); path != nil {
			return append([]any{i}, path...)
		}
	}
	if value.Type() != object.String {
		return nil
	}
	if decoded, err := base64.StdEncoding.DecodeString(value.Text()); isEncrypted(value) || err == nil && encryptedValue.Match(decoded) {
		return []any{}
	}
	return nil
}
