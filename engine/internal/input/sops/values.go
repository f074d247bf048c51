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

// eachSecret visits the values of the decrypted text that were encrypted in the file.
func (p part) eachSecret(plain []byte, visit func(string)) error {
	switch p.format {
	case formatBinary:
		visit(string(plain))
		return nil
	case formatDotenv:
		for line := range strings.Lines(string(plain)) {
			if key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); bytes.Contains(p.text, []byte(key+"="+marker)) {
				visit(value)
			}
		}
		return nil
	case formatINI:
		sealed := map[string]bool{}
		for _, setting := range iniSetting.FindAllStringSubmatch(string(p.text), -1) {
			sealed[setting[1]] = sealed[setting[1]] || strings.HasPrefix(setting[2], marker)
		}
		for _, setting := range iniSetting.FindAllStringSubmatch(string(plain), -1) {
			if sealed[setting[1]] {
				visit(strings.Trim(setting[2], "\"`"))
			}
		}
		return nil
	}
	documents, findings := manifest.File{}.Documents(plain)
	if len(findings) > 0 {
		return errors.New("once decrypted, it is not valid YAML; see what 'sops decrypt' prints")
	}
	// A document that holds nothing else than the keys of sops is empty once decrypted.
	sealed := slices.DeleteFunc(slices.Clone(p.documents), func(d *manifest.Document) bool { return !d.Value.Delete("sops").Filled() })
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
	iniKeys       = regexp.MustCompile(`(?m)^\[sops\]\n(?:(?:[^\[\n].*)?\n)*`)
	iniSetting    = regexp.MustCompile(`(?m)^([^=\n]+?) *= *("""(?s:.*?)"""|.*)$`)
	dotenvKeys    = regexp.MustCompile(`(?m)^sops_.*\n`)
)

// withStandIns returns the file as it would be decrypted, with a made-up value of the right type for each real one.
func (p part) withStandIns() []byte {
	text := p.text
	switch first := p.documents; {
	case p.format == formatBinary:
		return []byte(StandIn)
	case p.format == formatDotenv:
		return inlineValue.ReplaceAll(dotenvKeys.ReplaceAll(text, nil), []byte(StandIn))
	case p.format == formatINI:
		return inlineValue.ReplaceAll(iniKeys.ReplaceAll(text, nil), []byte(StandIn))
	case isEncrypted(first[0].Value.Field("kind")) && isEncrypted(first[0].Value.Field("apiVersion")):
		return nil // nothing can be said of objects of an unknown kind
	case p.format == formatJSON:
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
