package object

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// Query returns the value at a gjson path. Unlike Get, it also copes with text that is not valid JSON.
func (v JSON) Query(path string) gjson.Result { return gjson.GetBytes(v, path) }

// Name returns metadata.name.
func (v JSON) Name() string { return v.Query("metadata.name").Str }

// Namespace returns metadata.namespace.
func (v JSON) Namespace() string { return v.Query("metadata.namespace").Str }

// UID returns metadata.uid.
func (v JSON) UID() string { return v.Query("metadata.uid").Str }

// Version returns metadata.resourceVersion.
func (v JSON) Version() string { return v.Query("metadata.resourceVersion").Str }

// Label returns the value of a label.
func (v JSON) Label(key string) string { return v.Query("metadata.labels").Get(gjson.Escape(key)).Str }

// Annotation returns the value of an annotation.
func (v JSON) Annotation(key string) string {
	return v.Query("metadata.annotations." + gjson.Escape(key)).Str
}

// Terminating reports whether the object is being deleted.
func (v JSON) Terminating() bool {
	// Searching the text is much faster than finding a field absent.
	return bytes.Contains(v, []byte(`"deletionTimestamp"`)) && v.Query("metadata.deletionTimestamp").Str != ""
}

// Finalizers returns what holds up the object's deletion.
func (v JSON) Finalizers() []string {
	var names []string
	for _, name := range v.Query("metadata.finalizers").Array() {
		names = append(names, name.Str)
	}
	return names
}

// Map decodes the object, with whole numbers as int64. It is nil for an object that does not exist.
func (v JSON) Map() map[string]any {
	if !gjson.ValidBytes(v) {
		return nil
	}
	value, _ := decoder{JSON: v, copied: string(v)}.value(skipSpace(v, 0))
	body, _ := value.(map[string]any)
	return body
}
