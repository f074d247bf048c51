package update

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
)

// edit is a file with one piece of its text changed.
type edit struct {
	file string
	text []byte
}

// tryEdits returns the variant after the first edit that has the wanted result. Reading the project again is what tells
// a version from the same text in a comment, and what says whether a new value needs quotes.
func (v variant) tryEdits(ctx context.Context, edits iter.Seq[edit], works func(variant) bool) (variant, bool) {
	for e := range edits {
		in := v.in
		in.Edited = map[string][]byte{}
		maps.Copy(in.Edited, v.in.Edited)
		in.Edited[e.file] = e.text
		if edited, err := readVariant(ctx, in); err == nil && len(edited.pins) == len(v.pins) && works(edited) {
			return edited, true
		}
	}
	return v, false
}

// textAt returns a file as it stands after the edits so far, and the offset of a position in it.
func (v variant) textAt(position manifest.Position) (text []byte, offset int) {
	text, edited := v.in.Edited[position.File]
	if !edited {
		text, _ = os.ReadFile(position.File) // what cannot be read has nothing to edit
	}
	if sops.IsEncrypted(text) {
		return nil, 0
	}
	for range position.Line - 1 {
		offset += bytes.IndexByte(text[offset:], '\n') + 1
	}
	for range position.Column - 1 {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return text, offset
}

// endOfLine returns the offset after the line break that follows an offset.
func endOfLine(text []byte, offset int) int {
	if i := bytes.IndexByte(text[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(text)
}

// replacements yields each way to put one text for another in a value, or in a variable that the value is made of.
func (v variant) replacements(place project.Place, old, next string) iter.Seq[edit] {
	positions := []manifest.Position{place.Position}
	for _, variable := range place.Variables {
		positions = append(positions, variable.Position)
	}
	// The value may be written as "v${version}".
	pairs := [][2]string{{old, next}, {old, strconv.Quote(next)}, {strings.TrimPrefix(old, "v"), strings.TrimPrefix(next, "v")}}
	return func(yield func(edit) bool) {
		for _, position := range positions {
			text, start := v.textAt(position)
			end := endOfLine(text, endOfLine(text, start)) // a value may stand on the line below its key
			for _, pair := range pairs {
				for at := start; at < end; at++ {
					if bytes.HasPrefix(text[at:], []byte(pair[0])) && !yield(edit{position.File, slices.Concat(text[:at], []byte(pair[1]), text[at+len(pair[0]):])}) {
						return
					}
				}
			}
		}
	}
}

// insertions yields the ways to add a key beside the one at a position: on a line of its own, or inside braces.
func (v variant) insertions(beside manifest.Position, key, value string) iter.Seq[edit] {
	text, start := v.textAt(beside)
	end, newline := endOfLine(text, start), "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	var edits []edit
	for _, entry := range []string{key + ": " + value, key + ": " + strconv.Quote(value)} {
		line := strings.Repeat(" ", max(beside.Column-1, 0)) + entry + newline
		if !bytes.HasSuffix(text[:end], []byte("\n")) {
			line = newline + line
		}
		edits = append(edits,
			edit{beside.File, slices.Concat(text[:end], []byte(line), text[end:])},
			edit{beside.File, slices.Concat(text[:start], []byte(entry+", "), text[start:])})
	}
	return slices.Values(edits)
}

// rewrite returns the variant with its pin at an index asking for another version.
func (v variant) rewrite(ctx context.Context, index int, version string) (variant, error) {
	p := v.pins[index]
	edits := v.replacements(p.place, p.wanted, version)
	switch {
	case p.wanted == "" && p.ranged:
		edits = v.insertions(p.chart.PlaceOf("chart").Position, "version", version)
	case p.wanted == "":
		return v, fmt.Errorf("%s: %s names no tag to change; add the first one by hand", p.place.Position, p.name)
	}
	edited, ok := v.tryEdits(ctx, edits, func(edited variant) bool {
		return edited.pins[index].wanted == version && edited.pins[index].address == p.address
	})
	if !ok {
		return v, fmt.Errorf("%s: the version of %s comes from an alias, an encrypted file or outside the project; change it by hand, and run kx lock",
			p.place.Position, p.name)
	}
	return edited, nil
}

// repin gives a module's step the hash of its new version, if the step has one.
func (v variant) repin(ctx context.Context, index int) (variant, error) {
	step := v.pins[index].step
	if step == nil {
		return v, nil
	}
	if strings.ContainsAny(step.Use, "@#") {
		return v, fmt.Errorf("%s: the address of %s holds a digest; move it to the step's sha256, which kx keeps in step", step.Locate("use"), v.pins[index].name)
	}
	if step.SHA256 == "" {
		return v, nil
	}
	entry, err := v.resolve(func(f *fetch.Fetcher) error {
		_, err := f.Module(ctx, step.Use, "")
		return err
	})
	if err != nil || entry.SHA256 == step.SHA256 {
		return v, err
	}
	edited, ok := v.tryEdits(ctx, v.replacements(step.PlaceOf("sha256"), step.SHA256, entry.SHA256), func(edited variant) bool {
		return edited.pins[index].step.SHA256 == entry.SHA256
	})
	if !ok {
		return v, fmt.Errorf("%s: kx cannot change this sha256; change the version and the hash by hand", step.Locate("sha256"))
	}
	return edited, nil
}

// resolve returns the entry of a download that is made with no regard to the lock.
func (v variant) resolve(download func(*fetch.Fetcher) error) (entry fetch.Entry, _ error) {
	fetcher := *v.fetcher
	fetcher.Lock, fetcher.OnFetch = nil, func(fetched fetch.Entry, _ []byte) { entry = fetched }
	err := download(&fetcher)
	return entry, err
}
