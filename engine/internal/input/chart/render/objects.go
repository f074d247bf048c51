package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/parallel"
)

const hookAnnotation = "helm.sh/hook"

// IsHook reports whether a chart's object is a hook.
func IsHook(o *manifest.Object) bool {
	_, found := o.Annotation(hookAnnotation)
	return found
}

// documents is what was read from YAML.
type documents struct {
	objects  []*manifest.Object
	findings manifest.Findings
}

func (d *documents) add(more documents) {
	d.objects, d.findings = append(d.objects, more.objects...), append(d.findings, more.findings...)
}

// collect reads the objects from the templates' outputs, and puts them in the order in which Helm prints them.
func (c *Configured) collect(outputs []file) *Output {
	out := &Output{}
	slices.SortFunc(outputs, func(a, b file) int { return strings.Compare(a.name, b.name) })
	read := make([]documents, len(outputs))
	parallel.For(len(outputs), func(i int) {
		if f := outputs[i]; f.name == path.Join(c.Helm.Name(), "templates", "NOTES.txt") {
			out.Notes = f.text
		} else if !strings.HasSuffix(f.name, "NOTES.txt") {
			read[i] = c.chart.readOutput(f)
		}
	})
	var all documents
	for _, d := range read {
		all.add(d)
	}
	slices.SortStableFunc(all.objects, func(a, b *manifest.Object) int {
		return cmp.Or(installRank(a)-installRank(b), strings.Compare(a.Ref().Kind, b.Ref().Kind))
	})
	out.Objects, out.Findings = slices.Concat(c.crds.objects, all.objects), slices.Concat(c.crds.findings, all.findings)
	hash := sha256.New()
	for _, o := range out.Objects {
		hash.Write(o.JSON())
	}
	out.Digest = hex.EncodeToString(hash.Sum(nil))
	return out
}

func installRank(o *manifest.Object) int {
	rank := slices.Index(releaseutil.InstallOrder, o.Ref().Kind)
	if rank < 0 {
		rank = len(releaseutil.InstallOrder)
	}
	if IsHook(o) {
		rank += 1000
	}
	return rank
}

type readText struct {
	text string
	documents
}

func (c *Chart) readOutput(f file) (read documents) {
	if first, ok := c.outputs.Load(f.name); ok && first.(readText).text == f.text {
		return first.(readText).documents
	}
	for _, text := range splitAsHelm(f.text) {
		// Helm adds a line break, which matters only to a block that keeps its last ones.
		if !strings.HasSuffix(text, "\n") || strings.Contains(text, "|+") || strings.Contains(text, ">+") {
			text += "\n"
		}
		read.add(c.read(file{f.name, "# Source: " + f.name + "\n" + text}))
	}
	c.outputs.LoadOrStore(f.name, readText{f.text, read})
	return read
}

// splitAsHelm also cuts where a trimmed line break has joined "---" to the next word. Helm's own splitter does that with a
// regular expression, which takes longer on a large CRD than parsing it.
func splitAsHelm(text string) (documents []string) {
	for text = strings.TrimPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), "---"); text != ""; {
		end, next := len(text), len(text)
		if at := strings.Index(text, "\n---"); at >= 0 {
			end, next = at+1, at+len("\n---")
		}
		if document := strings.TrimLeftFunc(text[:end], unicode.IsSpace); document != "" {
			documents = append(documents, document)
		}
		text = text[next:]
	}
	return documents
}

func (c *Chart) readCRDs(f file) documents {
	read := c.read(f)
	for i, o := range read.objects {
		// Helm 2 wanted "helm.sh/hook: crd-install" here. Later ones install all of crds/ and run none of it as a hook.
		if IsHook(o) {
			read.objects[i], _ = o.Edit("helm", o.Body().Delete("metadata", "annotations", hookAnnotation)) // its identity stays
		}
	}
	return read
}

func (c *Chart) read(f file) (read documents) {
	name := f.name
	if _, inside, ok := strings.Cut(name, "/"); ok && c.Dir != "" {
		name = filepath.Join(c.Dir, inside)
	}
	read.objects, read.findings = manifest.File{Name: name, Source: c.Source, Generated: true}.Parse([]byte(f.text))
	return read
}
