package generated

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/internal/parallel"
)

// slot is one call of a rendering, with where its result ends up. Its value is the one of the experiment.
type slot struct {
	Draw
	spots []spot
}

// spot is a line that depends on a call's result.
type spot struct {
	field fields.Field
	part  part
	// line and offset say where in the part the result begins.
	line, offset int
	// generatedName is true in an object whose name depends on a generated value.
	generatedName bool
	// showsValue and showsKey are true if the result stands there as it is, and not as a hash or cut short.
	showsValue, showsKey bool
	// contexts describe what stands around the result, each in more detail than the one before.
	contexts [3]string
}

func (s spot) shows() bool { return s.showsValue || s.showsKey }

// locate renders the chart with the base values, and then varies each of them.
func locate(chart Chart, base func() Source) ([]slot, error) {
	var made Values
	out, err := chart.Render(made.Record(base()))
	if err != nil {
		return nil, err
	}
	slots, failures := make([]slot, len(made.Draws)), make([]error, len(made.Draws))
	grouped := locateInGroups(chart, base, out, made.Draws)
	parallel.For(len(slots), func(i int) {
		slots[i].Draw = made.Draws[i]
		if spots, located := grouped[i]; located {
			slots[i].spots = spots
			return
		}
		var other *render.Output
		other, failures[i] = probe(chart, base, made.Draws, i)
		if failures[i] == nil {
			slots[i].spots = compare(chart, out, other, made.Draws[i])
		}
	})
	if err := errors.Join(failures...); err != nil {
		return nil, fmt.Errorf("kx cannot tell where its generated values end up, since it fails with other ones: %w", err)
	}
	named := map[string]bool{}
	for _, s := range slots {
		for _, at := range s.spots {
			named[at.field.Object] = named[at.field.Object] || at.field.Name == fields.ObjectName
		}
	}
	for i := range slots {
		for j, at := range slots[i].spots {
			slots[i].spots[j].generatedName = named[at.field.Object]
		}
		slots[i].Places = placesOf(slots[i].spots)
		slots[i].Owners = ownersOf(slots[i], slots)
	}
	return slots, nil
}

// probe renders the chart with another result for one of its calls. It looks for one that leaves the later calls as they
// are, since a chart may draw again until a value suits it.
func probe(chart Chart, base func() Source, draws []Draw, index int) (out *render.Output, err error) {
	for _, vary := range []Source{
		func(call render.Call) (render.Value, error) { return standIn(call, 1), nil },
		func(render.Call) (render.Value, error) { return similarTo(draws[index]), nil },
		render.Call.New,
	} {
		var made Values
		others := base()
		out, err = chart.Render(made.Record(func(call render.Call) (render.Value, error) {
			value, err := others(call)
			if len(made.Draws) == index && !isConversion(call.Function) {
				return vary(call)
			}
			return value, err
		}))
		if err == nil && sameCalls(draws, made.Draws) {
			break
		}
	}
	return out, err
}

func sameCalls(a, b []Draw) bool {
	return slices.EqualFunc(a, b, func(a, b Draw) bool { return a.Function == b.Function })
}

// compare returns the spots of a rendering that differ in one with another result for d.
func compare(chart Chart, base, other *render.Output, d Draw) (spots []spot) {
	for i, o := range base.Objects {
		// Objects are paired by position where that is possible, since a name may be generated too.
		j := i
		if len(base.Objects) != len(other.Objects) {
			j = indexOf(chart, other, chart.Identify(o))
		}
		then := map[string]string{}
		if j >= 0 {
			if string(o.JSON()) == string(other.Objects[j].JSON()) {
				continue
			}
			for _, f := range fields.Of(chart.Identify(o), other.Objects[j].Body()) {
				then[fmt.Sprint(f.Path)] = f.Text
			}
		}
		for _, f := range fields.Of(chart.Identify(o), o.Body()) {
			if otherText := then[fmt.Sprint(f.Path)]; otherText != f.Text {
				spots = append(spots, compareField(f, otherText, trailOf(o.Body(), f.Path, false), d)...)
			}
		}
	}
	return spots
}

func compareField(f fields.Field, otherText, trail string, d Draw) (spots []spot) {
	then := map[string]string{}
	for _, p := range partsOf(otherText) {
		then[p.position] = p.text
	}
	parts := partsOf(f.Text)
	differing := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !p.inner || p.text == then[p.position] })
	if len(differing) == 0 {
		differing = parts[:1]
	}
	for _, p := range differing {
		lines, otherLines := strings.Split(p.text, "\n"), strings.Split(then[p.position], "\n")
		for i, line := range lines {
			otherLine := otherLines[min(i, len(otherLines)-1)]
			if line == otherLine {
				continue
			}
			ours, theirs := line, otherLine
			if len(lines) != len(otherLines) {
				ours, theirs = p.text, then[p.position]
			}
			shows := func(value string) bool {
				return value != "" && strings.Count(ours, needle(value)) > strings.Count(theirs, needle(value))
			}
			s := spot{field: f, part: p, line: i, offset: commonPrefix(line, otherLine), showsValue: shows(d.Value), showsKey: shows(d.Key)}
			s.contexts[0] = trail + p.trail + sectionOf(lines, i) + "\n" + blanked(line, otherLine)
			s.contexts[1] = s.contexts[0] + strings.Join(lines[max(0, i-2):min(len(lines), i+3)], "\n")
			s.contexts[2] = fmt.Sprint(f.Text, f.Path, p.position, i, blanked(line, otherLine))
			spots = append(spots, s)
			if len(lines) != len(otherLines) {
				break
			}
		}
	}
	return spots
}

var (
	lastWord, firstWord = regexp.MustCompile(`[A-Za-z0-9]*$`), regexp.MustCompile(`^[A-Za-z0-9]*`)
	urlUser             = regexp.MustCompile(`://[^/\s:@]*:$`)
)

// blanked returns a line without the words in which it differs from another.
func blanked(line, other string) string {
	start, end := commonPrefix(line, other), 0
	for end < min(len(line), len(other))-start && line[len(line)-1-end] == other[len(other)-1-end] {
		end++
	}
	before := lastWord.ReplaceAllString(line[:start], "")
	// The padding of base64 depends on the value's length.
	after := strings.TrimLeft(firstWord.ReplaceAllString(line[len(line)-end:], ""), "=")
	// A password in an address is its user's, whatever the host and the options are.
	if urlUser.MatchString(before) && strings.HasPrefix(after, "@") {
		after = ""
	}
	return strings.TrimSpace(before + "\x00" + after)
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func placesOf(spots []spot) (places []fields.Place) {
	for _, s := range spots {
		places = append(places, s.field.Place())
	}
	return slices.Compact(places)
}

var (
	labelOrAnnotation = regexp.MustCompile(`(^| > )metadata > (labels|annotations) > `)
	listPosition      = regexp.MustCompile(`( > \d+)+( > |$)| #\d+`)
)

// isTransient reports whether a place may get a new value with each revision, given all the places of that value.
func isTransient(place fields.Place, all []fields.Place) bool {
	id := place.Object()
	if id.Group == "batch" && id.Kind == "Job" || id.Group == "" && id.Kind == "Pod" {
		// With a new name it is a new object, so the rest of it may change too.
		if slices.Contains(all, fields.Field{Object: fields.Key(id), Name: fields.ObjectName}.Place()) {
			return true
		}
	}
	// A StatefulSet's claims cannot be changed.
	return labelOrAnnotation.MatchString(place.Name()) && !strings.Contains(place.Name(), "volumeClaimTemplates")
}

// withoutPositions returns a place as Owner.Field has it.
func withoutPositions(place fields.Place) fields.Place {
	if fields.IsSecret(place.Object()) {
		return place
	}
	return fields.Place(listPosition.ReplaceAllString(string(place), "$2"))
}

// ownersOf returns the lasting places of a slot. Where the value shows as it is, only those places count: a checksum
// over all users' passwords belongs to none of them.
func ownersOf(s slot, all []slot) (owners []Owner) {
	lasting := slices.DeleteFunc(slices.Clone(s.spots), func(at spot) bool { return isTransient(at.field.Place(), s.Places) })
	if slices.ContainsFunc(lasting, spot.shows) {
		lasting = slices.DeleteFunc(lasting, func(at spot) bool { return !at.shows() })
	}
	for _, at := range lasting {
		owner := ownerOf(s.Function, at.field.Place(), distinctContext(at, s.signature(), all))
		if !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	return owners
}

func ownerOf(function string, place fields.Place, context string) Owner {
	if !isRandom(function) {
		// The arguments say whose a hash or a certificate is.
		return Owner{Field: withoutPositions(place)}
	}
	return Owner{Field: withoutPositions(place), Context: installation.Digest([]byte(context))}
}

// distinctContext returns the least detailed context that no such call has elsewhere in the same field.
func distinctContext(at spot, signature string, all []slot) string {
	for detail, context := range at.contexts[:2] {
		shared := slices.ContainsFunc(all, func(other slot) bool {
			return slices.ContainsFunc(other.spots, func(o spot) bool {
				return o.field.Object == at.field.Object && o.contexts[detail] == context && o.contexts[2] != at.contexts[2] &&
					withoutPositions(o.field.Place()) == withoutPositions(at.field.Place())
			}) && other.signature() == signature
		})
		if !shared {
			return context
		}
	}
	return at.contexts[2]
}
