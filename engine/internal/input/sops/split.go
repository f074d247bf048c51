package sops

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// The formats of sops, by the names that it takes for --input-type.
const (
	formatYAML   = "yaml"
	formatJSON   = "json"
	formatDotenv = "dotenv"
	formatINI    = "ini"
	formatBinary = "binary"
)

// part is a stretch of a file. Most files are one part, but joining files gives several, each with its own keys or none.
type part struct {
	text      []byte
	encrypted bool
	format    string
	documents []*manifest.Document
}

var (
	dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMAC    = regexp.MustCompile(`(?ms)^\[sops\]$.*^mac\s*=\s*ENC\[`)
	separator = regexp.MustCompile(`(?m)^---(?:[ \t].*)?\n`)
)

// split returns the parts of a file, or nil if none of them is encrypted.
func split(name string, data []byte) []part {
	mayBeUTF16 := bytes.IndexByte(data[:min(len(data), 4)], 0) >= 0
	if !mayBeUTF16 && !bytes.Contains(data, []byte(marker)) {
		return nil
	}
	text, findings := manifest.File{}.Text(data)
	switch {
	case len(findings) > 0 || !bytes.Contains(text, []byte(marker)):
		return nil
	case dotenvMAC.Match(text):
		return []part{{text: text, encrypted: true, format: formatDotenv}}
	case iniMAC.Match(text):
		return []part{{text: text, encrypted: true, format: formatINI}}
	}
	var parts []part
	anyEncrypted := false
	for _, next := range documentParts(name, text) {
		anyEncrypted = anyEncrypted || next.encrypted
		if last := len(parts) - 1; last >= 0 && parts[last].continuesWith(next) {
			parts[last].text = append(append(parts[last].text, "---\n"...), next.text...)
			parts[last].documents = append(parts[last].documents, next.documents...)
		} else {
			parts = append(parts, next)
		}
	}
	if !anyEncrypted {
		return nil
	}
	return parts
}

// documentParts returns a part for each document of YAML or JSON.
func documentParts(name string, text []byte) (parts []part) {
	for _, piece := range separator.Split(string(text), -1) {
		documents, findings := manifest.File{}.Documents([]byte(piece))
		switch {
		case len(findings) > 0 || len(documents) == 0: // whoever reads the file reports what is wrong
			parts = append(parts, part{text: []byte(piece)})
		case len(documents) == 1:
			parts = append(parts, documentPart(name, []byte(piece), documents[0]))
		default: // a stream of JSON values
			for _, document := range documents {
				parts = append(parts, documentPart(name, []byte(string(document.Value)+"\n"), document))
			}
		}
	}
	return parts
}

func documentPart(name string, text []byte, document *manifest.Document) part {
	value := document.Value
	p := part{text: text, encrypted: hasKeys(value) && !DecryptedInCluster(value), format: formatYAML, documents: []*manifest.Document{document}}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		p.format = formatJSON
		// sops stores any other file as JSON with one value, and tells the two apart by the name.
		if len(value.Entries()) == 2 && value.Field("data").Type() == object.String && !strings.EqualFold(filepath.Ext(name), ".json") {
			p.format = formatBinary
		}
	}
	return p
}

// continuesWith reports whether two parts are plain, or were encrypted as one file. Its documents all have the same MAC.
func (p part) continuesWith(next part) bool {
	if !p.encrypted || !next.encrypted {
		return p.encrypted == next.encrypted
	}
	return p.format == formatYAML && bytes.Equal(p.documents[0].Value.Get("sops", "mac"), next.documents[0].Value.Get("sops", "mac"))
}

// hasKeys reports whether a value has the section in which sops keeps its keys.
func hasKeys(value object.JSON) bool { return value.Get("sops", "mac") != nil }

// DecryptedInCluster reports whether an object is for an operator that holds the keys, and so must stay encrypted.
func DecryptedInCluster(obj object.JSON) bool {
	return strings.HasPrefix(obj.Field("kind").Text(), "Sops") && strings.Contains(obj.Field("apiVersion").Text(), "/")
}

// join puts the clear texts of a file's parts together. Empty documents keep each part on the lines that it has in the file.
func join(parts []part, texts [][]byte) []byte {
	var joined []byte
	for i, text := range texts {
		joined = append(joined, text...)
		if i == len(texts)-1 {
			break
		}
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			joined, text = append(joined, '\n'), append(text[:len(text):len(text)], '\n')
		}
		shorterBy := bytes.Count(parts[i].text, []byte("\n")) - bytes.Count(text, []byte("\n"))
		joined = append(joined, strings.Repeat("---\n", 1+max(shorterBy, 0))...)
	}
	return joined
}
