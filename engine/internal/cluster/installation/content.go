package installation

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Layout is what a revision holds beside its objects: all else that planning takes from a project.
type Layout struct {
	DependsOn map[string][]string `json:"dependsOn,omitempty"`
	Charts    map[string]bool     `json:"charts,omitempty"`
	LintOff   []string            `json:"lintOff,omitempty"`
	Outputs   []Output            `json:"outputs,omitempty"`
	// Timeouts has the sources that set their own.
	Timeouts map[string]time.Duration `json:"timeouts,omitempty"`
	Health   rule.Set                 `json:"health,omitempty"`
	// Keep is how many revisions to keep.
	Keep int `json:"keep"`
}

// SetTimeout notes a source's own timeout, if it has one.
func (l *Layout) SetTimeout(source string, timeout time.Duration) {
	if timeout == 0 {
		return
	}
	if l.Timeouts == nil {
		l.Timeouts = map[string]time.Duration{}
	}
	l.Timeouts[source] = timeout
}

// Manifest is one object of a revision.
type Manifest struct {
	Ref    object.Ref `json:"object"`
	Source string     `json:"source,omitempty"`
	File   string     `json:"file,omitempty"`
	// Body is nil where a part of it is stored in another namespace, and could not be read from there.
	Body json.RawMessage `json:"body,omitempty"`
	// Sensitive has the values in the body that were declared secret.
	Sensitive []string `json:"sensitive,omitempty"`
	// Masked has the paths of the fields that depend on such a value, and that a search for it would not mask.
	Masked []string `json:"masked,omitempty"`
	// Reserve marks a hook that was no part of the run, such as one for deletion.
	Reserve bool `json:"reserve,omitempty"`
	// Chart marks a line that ChartManifest made, and that is no object.
	Chart bool `json:"chart,omitempty"`
	// Apart has the paths of the fields whose values are kept in the namespace Store, and not in the inventory's.
	Apart []string `json:"apart,omitempty"`
	Store string   `json:"store,omitempty"`

	// Unchanged is true if the body is known to be the same as in the revision before.
	Unchanged bool `json:"-"`
}

// secretValues is what another namespace keeps of a manifest. Whoever may write there can change these, and no other
// part of what a rollback applies.
type secretValues struct {
	Values    []any    `json:"values"`
	Sensitive []string `json:"sensitive,omitempty"`
}

// exchange puts values into the fields that are kept apart, and returns what those held. Fields beyond the end of values
// become null.
func (m *Manifest) exchange(values []any) (held []any) {
	body := object.JSON(m.Body).Map()
	values = append(values, make([]any, len(m.Apart))...)
	for i, text := range m.Apart {
		pattern, _ := fieldpath.ParsePattern(text) // kx printed it
		for _, path := range pattern.Find(body) {
			value, _ := fieldpath.Get(body, path)
			held = append(held, value)
			fieldpath.Put(body, path, values[i])
		}
	}
	m.Body = []byte(object.Encode(body))
	return held
}

// Content is all that a revision holds.
type Content struct {
	Layout    Layout
	Manifests []Manifest
	// Lost says, by namespace, why the bodies that are stored there could not be read.
	Lost map[string]error
}

// Chunk is a run of a revision's lines, compressed into one Secret or a few.
type Chunk struct {
	// Namespace is empty for the inventory's own.
	Namespace string `json:"namespace,omitempty"`
	// Key tells whether a later revision can share the chunk.
	Key     string   `json:"key"`
	Secrets []string `json:"secrets"`
}

// Part is a Secret that holds a piece of a chunk.
type Part struct {
	Namespace, Name string
	Data            []byte
}

// chunkSize is the average size of a chunk before compression.
const chunkSize = 256 << 10

// Pack cuts content into chunks, and returns the parts of those that it cannot share with the history's revisions. It
// shares only what the room shows to be still there.
//
// The inventory's namespace gets a line for the layout and one for each manifest. A manifest with a Store leaves its
// secret values in that namespace, and no hash of them anywhere else.
func (i Ref) Pack(content Content, history History, room Room) (chunks []Chunk, parts []Part) {
	shareable := map[[2]string]Chunk{}
	for _, revision := range history.Revisions {
		for _, chunk := range revision.Chunks {
			// A key says nothing of secret values, which are only known to be those of a run that succeeded just before.
			vouched := chunk.Namespace == "" || revision.Status == Succeeded && revision.Number == history.Current().Number &&
				!slices.ContainsFunc(revision.Sources, func(s SourceState) bool { return s.Status != Succeeded })
			if revision.Stored && vouched && room.has(chunk) {
				shareable[[2]string{chunk.Namespace, chunk.Key}] = chunk
			}
		}
	}
	add := func(namespace, key string, text []byte, mayShare bool) {
		chunk, shared := shareable[[2]string{namespace, key}]
		if !shared || !mayShare {
			chunk = Chunk{Namespace: namespace, Key: key}
			for data := range slices.Chunk(compress(text), shardSize) {
				name := i.objectName() + ".history." + strings.ToLower(rand.Text()[:12])
				chunk.Secrets, parts = append(chunk.Secrets, name), append(parts, Part{cmp.Or(namespace, i.Namespace), name, data})
			}
		}
		chunks = append(chunks, chunk)
	}

	type store struct {
		text, names []byte
		changed     bool
	}
	text, stores := append(object.Encode(content.Layout), '\n'), map[string]store{}
	for n, m := range content.Manifests {
		if m.Store != "" {
			s, line := stores[m.Store], object.Encode(secretValues{m.exchange(nil), m.Sensitive})
			stores[m.Store] = store{append(append(s.text, line...), '\n'), fmt.Appendln(s.names, m.Ref, m.Reserve, m.Apart), s.changed || !m.Unchanged}
			m.Sensitive = nil
		}
		line := object.Encode(m)
		text = append(append(text, line...), '\n')
		if endsChunk(m.Ref, len(line)) && n < len(content.Manifests)-1 {
			add("", Digest(text), text, true)
			text = nil
		}
	}
	add("", Digest(text), text, true)
	for _, namespace := range slices.Sorted(maps.Keys(stores)) {
		add(namespace, Digest(stores[namespace].names), stores[namespace].text, !stores[namespace].changed)
	}
	return chunks, parts
}

// endsChunk picks the places to cut by the objects' names, so that a change to one object leaves the other chunks as
// they were.
func endsChunk(ref object.Ref, size int) bool {
	return int(crc32.ChecksumIEEE([]byte(ref.String()))%chunkSize) < size
}

// unpack is the reverse of Pack. It takes the uncompressed text of each namespace, with "" for the inventory's.
func unpack(texts map[string][]byte) (Content, error) {
	nextLine := func(namespace string) (line []byte) {
		line, texts[namespace], _ = bytes.Cut(texts[namespace], []byte("\n"))
		return line
	}
	var content Content
	if err := json.Unmarshal(nextLine(""), &content.Layout); err != nil {
		return content, err
	}
	for len(texts[""]) > 0 {
		var m Manifest
		if err := json.Unmarshal(nextLine(""), &m); err != nil {
			return content, err
		}
		switch {
		case m.Store == "":
		case len(texts[m.Store]) == 0:
			m.Body = nil
		default:
			var kept secretValues
			if err := utiljson.Unmarshal(nextLine(m.Store), &kept); err != nil {
				return content, err
			}
			m.exchange(kept.Values)
			m.Sensitive = kept.Sensitive
		}
		content.Manifests = append(content.Manifests, m)
	}
	return content, nil
}
