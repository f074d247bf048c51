package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is an object's JSON. A nil Object does not exist.
type Object []byte

// Field returns the value at a gjson path.
func (o Object) Field(path string) gjson.Result { return gjson.GetBytes(o, path) }

// Name returns metadata.name.
func (o Object) Name() string { return o.Field("metadata.name").Str }

// Namespace returns metadata.namespace.
func (o Object) Namespace() string { return o.Field("metadata.namespace").Str }

// UID returns metadata.uid.
func (o Object) UID() string { return o.Field("metadata.uid").Str }

// Version returns metadata.resourceVersion.
func (o Object) Version() string { return o.Field("metadata.resourceVersion").Str }

// Label returns the value of a label.
func (o Object) Label(key string) string { return o.Field("metadata.labels." + gjson.Escape(key)).Str }

// Annotation returns the value of an annotation.
func (o Object) Annotation(key string) string {
	return o.Field("metadata.annotations." + gjson.Escape(key)).Str
}

// Terminating reports whether the object is being deleted.
func (o Object) Terminating() bool { return o.Field("metadata.deletionTimestamp").Str != "" }

// Finalizers returns what holds up the object's deletion.
func (o Object) Finalizers() []string {
	var names []string
	for _, name := range o.Field("metadata.finalizers").Array() {
		names = append(names, name.Str)
	}
	return names
}

// Map decodes the object, with whole numbers as int64. It is nil for an object that does not exist.
func (o Object) Map() map[string]any {
	var body map[string]any
	if utiljson.Unmarshal(o, &body) != nil {
		return nil
	}
	return body
}

// Encode returns a decoded object as JSON with sorted keys, which is also YAML of the same meaning: the server reads an
// apply patch as YAML, where some characters that JSON allows are illegal or break the line.
func Encode(body any) Object {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		panic(fmt.Sprintf("encoding what was decoded from JSON: %v", err))
	}
	text := bytes.TrimSpace(buffer.Bytes())
	unsafeInYAML := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	var escaped []byte
	for i := bytes.IndexFunc(text, unsafeInYAML); i >= 0; i = bytes.IndexFunc(text, unsafeInYAML) {
		r, size := utf8.DecodeRune(text[i:])
		escaped = fmt.Appendf(append(escaped, text[:i]...), `\u%04x`, r)
		text = text[i+size:]
	}
	if escaped == nil {
		return text
	}
	return append(escaped, text...)
}

// NotOlder reports whether one resource version is the same as another or later. Versions of one resource compare as
// numbers; where a server's do not, only equality counts.
func NotOlder(version, than string) bool {
	a, errA := strconv.ParseUint(version, 10, 64)
	b, errB := strconv.ParseUint(than, 10, 64)
	return version == than || errA == nil && errB == nil && a >= b
}
