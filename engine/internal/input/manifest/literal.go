package manifest

import (
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// literals keeps what finding one scalar has parsed, since a document may be asked for all of them.
type literals struct {
	json    object.Index
	once    sync.Once
	tree    *yaml.Node
	members parallel.Memo[*yaml.Node, map[string]entry]
}

// Literal returns the scalar at path as it is written, so that 1.10 need not become 1.1 where text is expected.
func (d *Document) Literal(path fieldpath.Path) (text string, unquoted bool) {
	l := &d.literals
	if d.origin.isJSON {
		value := l.json.Get(d.origin.text, path...)
		if value.Type() == object.String {
			return value.Text(), false
		}
		return string(value), true
	}
	l.once.Do(func() { l.tree = d.origin.tree() })
	node := l.nodeAt(l.tree, path)
	return node.Value, node.Style == 0
}

// nodeAt follows a path that is known to exist.
func (l *literals) nodeAt(node *yaml.Node, path fieldpath.Path) *yaml.Node {
	for _, step := range path {
		switch step := step.(type) {
		case int:
			node = dealias(node).Content[step]
		case string:
			mapping := dealias(node)
			node = l.members.Get(mapping, func() map[string]entry { return entriesByName(mapping) })[step].value
		}
	}
	return dealias(node)
}
