package manifest

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// The rules under which the reader reports.
const (
	RuleSyntax           = "syntax"
	RuleEncoding         = "encoding"
	RuleLimit            = "input-limit"
	RuleNotAnObject      = "not-an-object"
	RuleMissingKind      = "missing-kind"
	RuleDuplicateKey     = "duplicate-key"
	RuleAmbiguousBoolean = "ambiguous-boolean"
	RuleAmbiguousKey     = "ambiguous-key"
	RuleMergeOverride    = "merge-override"
	RuleSwallowedValue   = "swallowed-value"
)

// File says where text comes from.
type File struct {
	Name   string
	Source string
	// Generated marks a tool's output, whose line numbers would mislead: positions then name only the file.
	Generated bool
	// SharedAnchors lets an alias refer to an earlier document, as in the stream that Helm gives a post-renderer.
	SharedAnchors bool
	// KeysAreNames reads an unquoted key as it is spelt, where YAML 1.1 would turn "no" into "false". It is for kx's own files.
	KeysAreNames bool
	// AnyLength lifts the limit on the entries of a document, for one that is no object, such as a chart repository's index.
	AnyLength bool
	// Growth is shared by the files that are read together. Nil gives the file a reserve of its own.
	Growth *Growth
}

// Parse reads every object in data, which is YAML or JSON and must not change afterwards. A document with an error
// gives no object, and does not stop the others.
func Parse(file string, data []byte) ([]*Object, Findings) { return File{Name: file}.Parse(data) }

// Parse is the function Parse for a file that has more to it than a name.
func (f File) Parse(data []byte) ([]*Object, Findings) {
	documents, findings := f.documents(data)
	type result struct {
		objects  []*Object
		findings Findings
	}
	results := make([]result, len(documents))
	parallel.For(len(documents), func(i int) {
		results[i].objects, results[i].findings = documents[i].objects()
	})
	objects := make([]*Object, 0, len(documents))
	growth := cmp.Or(f.Growth, &Growth{})
	for i, r := range results {
		// One at a time and in order, so that the same document is refused on every run.
		if d := documents[i]; d.outgrown {
			d.reserve = growth
			r.objects, r.findings = d.objects()
			if d.outgrown {
				findings = append(findings, r.findings...)
				break
			}
		}
		objects = append(objects, r.objects...)
		findings = append(findings, r.findings...)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Position.Line - b.Position.Line })
	return objects, findings
}

// Document is a YAML or JSON document that need not be a Kubernetes object.
type Document struct {
	Value object.JSON
	// Warnings are about its YAML.
	Warnings Findings

	origin   *origin
	warnings []warning
	literals literals
	// size is that of its own text, where the origin's is the whole stream.
	size int
	// outgrown is true if its aliases need more than it has got. It may then try again with a reserve.
	outgrown bool
	reserve  *Growth
}

// warning is a finding that has yet to learn its object.
type warning struct {
	Finding
	path fieldpath.Path
}

// Documents reads the documents of a file that are not empty.
func (f File) Documents(data []byte) ([]*Document, Findings) {
	documents, findings := f.documents(data)
	growth := cmp.Or(f.Growth, &Growth{})
	return slices.DeleteFunc(documents, func(d *Document) bool {
		d.reserve, d.origin.isSettings = growth, true
		findings = append(findings, d.decode()...)
		for _, w := range d.warnings {
			w.Path = w.path.String()
			d.Warnings = append(d.Warnings, w.Finding)
		}
		return d.Value.Unset()
	}), findings
}

// Locate returns where the field at path stands, or else its nearest parent.
func (d *Document) Locate(path fieldpath.Path) Position { return d.origin.locate(d.Value, path) }

// decode fills in the value of a YAML document, unless it is empty or has an error.
func (d *Document) decode() Findings {
	src := d.origin
	if src.node == nil && !src.anyLength && tooManyEntries(src.text) {
		d.Value = nil
		return Findings{src.position.Errorf(RuleLimit, "%s", documentTooLarge)}
	}
	if src.isJSON {
		if len(d.warnings) == 0 { // no key repeats
			return nil
		}
		findings := src.repeatedTopKeyInJSON()
		if findings != nil {
			d.Value = nil
		}
		return findings
	}
	if src.node == nil && d.scan() {
		return nil
	}
	top := src.node
	if top == nil {
		document, err := src.parse()
		if err != nil {
			return Findings{src.explain(document, err)}
		}
		top = root(document)
		if top == nil {
			return nil
		}
	}
	return d.convert(top)
}

// scan is the fast way to decode. It reports false for a document that needs the YAML library.
func (d *Document) scan() bool {
	s := newScanner(d.origin.text, false)
	defer s.release()
	if !s.document() || s.ambiguous {
		return false
	}
	if len(s.out) > 0 {
		d.Value = bytes.Clone(s.out)
		d.origin.position = d.origin.at(s.start)
	}
	return true
}

func (d *Document) convert(top *yaml.Node) Findings {
	src := d.origin
	own := ownGrowth(d.size)
	c := &converter{source: src, budget: own + d.reserve.left()}
	before := c.budget
	err := c.value(top)
	d.reserve.spend(len(c.out) + before - c.budget - own)
	d.outgrown = err != nil && err.message == aliasesTooLarge
	if err != nil {
		return Findings{{Rule: err.rule, Severity: Error, Message: err.message, Position: src.atNode(err.node), Path: err.path.String()}}
	}
	d.Value, src.position = bytes.Clone(c.out), src.atNode(top)
	for _, r := range c.warnings {
		finding := Finding{Rule: r.rule, Severity: Warning, Message: r.message, Position: src.atNode(r.node)}
		d.warnings = append(d.warnings, warning{finding, r.path})
	}
	return nil
}

// objects returns the document's object, or the items of its List.
func (d *Document) objects() ([]*Object, Findings) {
	if findings := d.decode(); findings != nil || d.Value.Unset() {
		return nil, findings
	}
	whole, findings := newObject(d.Value, d.origin)
	if whole == nil {
		return nil, findings
	}
	if !isList(whole) {
		for _, w := range d.warnings {
			findings = append(findings, w.about(whole, w.path))
		}
		return []*Object{whole}, findings
	}
	items, findings := d.items(whole.ref)
	for _, w := range d.warnings {
		if len(w.path) > 2 && w.path[0] == "items" {
			if item := items[w.path[1].(int)]; item != nil {
				findings = append(findings, w.about(item, w.path[2:]))
			}
		} else {
			findings = append(findings, w.Finding)
		}
	}
	return slices.DeleteFunc(items, func(o *Object) bool { return o == nil }), findings
}

func (w warning) about(o *Object, path fieldpath.Path) Finding {
	ref := o.ref
	w.Object, w.Path = &ref, path.String()
	if o.IsSecret() && w.Rule == RuleAmbiguousBoolean {
		w.Message = "this unquoted word is read as a boolean; put it in quotes"
	}
	return w.Finding
}

// IsSecret reports whether the object is a core Secret.
func (o *Object) IsSecret() bool { return o.ref.Kind == "Secret" && o.ID().Group == "" }

func newObject(body object.JSON, src *origin) (*Object, Findings) {
	o := &Object{body: body, origin: src}
	if flaw := o.identify(); flaw != nil {
		return nil, Findings{src.locate(body, flaw.path).Errorf(flaw.rule, "%s", flaw.message)}
	}
	return o, nil
}

// isList follows kubectl, for which "items" makes a List whatever the kind.
func isList(o *Object) bool {
	if o.ref.Kind == "List" && o.ref.APIVersion == "v1" {
		return true
	}
	if !bytes.Contains(o.body, []byte(`"items":`)) {
		return false
	}
	items := o.body.Field("items")
	return items.Type() == object.Array || items != nil && strings.HasSuffix(o.ref.Kind, "List")
}

// items returns an object for each item of a List, or nil for one with an error.
func (d *Document) items(list object.Ref) (objects []*Object, findings Findings) {
	items := d.Value.Field("items")
	if items.Type() != object.Array {
		if items.Type() != object.Null {
			findings = Findings{d.Locate(fieldpath.Path{"items"}).Errorf(RuleNotAnObject, "a List needs a list under items, and has %s", items.Type())}
		}
		return nil, findings
	}
	origins := d.origin.itemOrigins()
	for i, item := range items.Elements() {
		if item.Type() == object.Mapping && item.Field("kind") == nil && item.Field("apiVersion") == nil && list.Kind != "List" {
			item = object.NewObject(append([]object.Member{
				{Key: object.Quote("apiVersion"), Value: object.Quote(list.APIVersion)},
				{Key: object.Quote("kind"), Value: object.Quote(strings.TrimSuffix(list.Kind, "List"))},
			}, item.Entries()...))
		}
		obj, errs := newObject(item, origins[i])
		if obj != nil && isList(obj) {
			obj, errs = nil, Findings{obj.Position().Errorf(RuleNotAnObject, "a List cannot hold another List; move its items up")}
		}
		objects, findings = append(objects, obj), append(findings, errs...)
	}
	return objects, findings
}

func (src *origin) itemOrigins() (origins []*origin) {
	if !src.isJSON {
		for _, node := range new(literals).nodeAt(src.tree(), fieldpath.Path{"items"}).Content {
			origins = append(origins, &origin{position: src.atNode(node), source: src.source, text: src.text, line: src.line, node: node})
		}
		return origins
	}
	text := object.JSON(src.text)
	var items object.JSON
	for key, value := range text.Members() {
		if key.Is("items") {
			items = value
		}
	}
	file := File{Name: src.position.File, Source: src.source, Generated: src.generated()}
	lines := cursor{text: text, line: src.line, indent: src.indent}
	for _, item := range items.Elements() {
		lines.advance(text.Offset(item))
		origins = append(origins, file.origin(item, lines, true))
	}
	return origins
}
