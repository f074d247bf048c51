package generated

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// Pin keeps a live text in a field that is generated in a way that cannot be repeated, such as the checksum of a
// password that was thrown away. It holds for as long as the chart renders the same there.
type Pin struct {
	Place fields.Place `json:"place"`
	// Rendered is a digest.
	Rendered string `json:"rendered"`
	Live     []byte `json:"live"`
}

func (p Pin) holds(f fields.Field) bool {
	return p.Place == f.Place() && p.Rendered == installation.Digest([]byte(f.Text))
}

// Pinned returns a rendering's objects with the pinned texts in them.
func (v Values) Pinned(objects []*manifest.Object, identify func(*manifest.Object) object.ID) (_ []*manifest.Object, err error) {
	objects = slices.Clone(objects)
	for _, pin := range v.Pins {
		for i, o := range objects {
			if identify(o) != pin.Place.Object() {
				continue
			}
			for _, f := range fields.Of(identify(o), o.Body()) {
				if !pin.holds(f) {
					continue
				}
				if objects[i], err = f.With(o, string(pin.Live)); err != nil {
					return nil, err
				}
			}
		}
	}
	return objects, nil
}

// pinRest deals with the generated fields whose text in the cluster no draw accounts for.
func (a *assignment) pinRest(result *Result, rendered []fields.Field) {
	for _, f := range rendered {
		var here []int
		for i, d := range a.draws {
			if slices.Contains(d.Places, f.Place()) && (d.Owners != nil && !isTransient(f.Place(), nil) || a.SameRevision) {
				here = append(here, i)
			}
		}
		if here == nil || !f.IsString || slices.ContainsFunc(here, func(i int) bool { return a.draws[i].Regenerates(a.Regenerate) }) {
			continue
		}
		var live string
		pinned := slices.IndexFunc(a.Remembered.Pins, func(p Pin) bool { return p.Place == f.Place() })
		switch {
		case pinned >= 0 && a.Remembered.Pins[pinned].holds(f):
			result.Pins = append(result.Pins, a.Remembered.Pins[pinned])
			continue
		case pinned >= 0:
			live = string(a.Remembered.Pins[pinned].Live)
		case a.TakeLive(f.Place().Object()) && slices.ContainsFunc(here, func(i int) bool { return a.unaccounted(i, f) }):
			live = a.Live()[f.Place()]
		}
		spots := a.slots[here[0]].spots
		example := spots[slices.IndexFunc(spots, func(at spot) bool { return at.field.Place() == f.Place() })].field.Text
		switch {
		case hasAllLines(f.Text, live):
		case slices.ContainsFunc(here, a.installsNewCertificate):
			if f.IsSecret && len(a.renewed) == 0 {
				result.Replaced = append(result.Replaced, f.Place())
			}
		case sameShape(f.Text, example, live):
			result.Pins = append(result.Pins, Pin{Place: f.Place(), Rendered: installation.Digest([]byte(f.Text)), Live: []byte(live)})
		case f.IsSecret:
			result.Unreadable = append(result.Unreadable, f.Place())
		}
	}
}

// unaccounted reports whether a draw is new in a field of which nothing is remembered. A new hash is no loss.
func (a *assignment) unaccounted(i int, f fields.Field) bool {
	d := a.draws[i]
	return d.from == madeNew && (!isHash(d.Function) || !fields.Shows(f.Text, d.Value)) &&
		!slices.ContainsFunc(a.known, func(old Draw) bool { return !old.Spare && sharesField(old, d.Draw) })
}

func (a *assignment) installsNewCertificate(i int) bool {
	return a.draws[i].Key != "" && a.draws[i].from == madeNew && slices.ContainsFunc(a.slots[i].spots, spot.shows)
}

// hasAllLines reports whether a text only adds to the live one.
func hasAllLines(text, live string) bool {
	lines := strings.Split(text, "\n")
	return !slices.ContainsFunc(strings.Split(live, "\n"), func(line string) bool { return line != "" && !slices.Contains(lines, line) })
}

var wordOrSign = regexp.MustCompile(`[A-Za-z0-9]+|[^A-Za-z0-9]`)

// sameShape reports whether live could be a third result of the template that gave a and b, so that keeping it hides no
// change that someone wanted.
func sameShape(a, b, live string) bool {
	linesA, linesB, linesLive := strings.Split(a, "\n"), strings.Split(b, "\n"), strings.Split(live, "\n")
	if !utf8.ValidString(a) || len(linesA) == 1 && !strings.ContainsAny(a, " \"") {
		return true
	}
	if len(linesA) != len(linesB) || len(linesA) != len(linesLive) {
		return false
	}
	for i, line := range linesA {
		if line == linesB[i] {
			if line != linesLive[i] {
				return false
			}
			continue
		}
		// The words that both results have in common are the template's own.
		wordsB := wordOrSign.FindAllString(linesB[i], -1)
		for _, word := range wordOrSign.FindAllString(line, -1) {
			if len(word) >= 3 && slices.Contains(wordsB, word) && !strings.Contains(linesLive[i], word) {
				return false
			}
		}
	}
	return true
}
