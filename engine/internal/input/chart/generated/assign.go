package generated

import (
	"errors"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/internal/object"
)

// Request says where the values of a new revision may come from.
type Request struct {
	// Remembered are those of the revision before.
	Remembered Values
	// Live returns the texts of the chart's live objects. It is called only if they are needed, and maybe often.
	Live func() map[fields.Place]string
	// TakeLive picks the objects whose live values are taken where nothing is remembered.
	TakeLive func(object.ID) bool
	// SameRevision says that the live objects are of this very revision, so that their transient values stay too.
	SameRevision bool
	// Regenerate picks the places whose values are to be new.
	Regenerate func(fields.Place) bool
	Now        time.Time
}

// Result has the values for a revision, and what became of the earlier ones.
type Result struct {
	Values
	// Unclear are the fields in which kx cannot tell whose a value is, and Unreadable those whose live value it cannot
	// take apart. With either, the values must not be installed.
	Unclear, Unreadable []fields.Place
	// Replaced are the fields of Secrets for which the chart now asks for another sort of value.
	Replaced []fields.Place
	// Renewed are the fields whose certificates were near their end.
	Renewed []fields.Place
}

// maxAttempts bounds the renderings of a chart whose calls depend on their results, as when it draws until a password
// has a digit.
const maxAttempts = 20

// Assign returns the values for a new revision of a chart.
func Assign(chart Chart, request Request) (*Result, error) {
	// A chart that rejects the stand-ins is located with real values below.
	slots, err := locate(chart, func() Source { return StandIn })
	if _, ok := errors.AsType[render.LimitError](err); ok {
		return nil, err
	}
	a := &assignment{Request: request}
	for range maxAttempts {
		a = a.again(slots)
		out, err := chart.Render(a.answer)
		switch {
		case errors.Is(err, errKeyLost):
		case err != nil:
			return nil, err
		case slices.EqualFunc(a.draws, slots, func(d choice, s slot) bool { return d.Function == s.Function }):
			return a.finish(chart, out), nil
		default:
			made := a.values()
			if slots, err = locate(chart, func() Source { return made.Replay(StandIn) }); err != nil {
				return nil, err
			}
		}
	}
	return nil, errors.New("kx cannot tell where its generated values end up, since each rendering asks for other ones")
}

// assignment is one attempt to give each call of a rendering its value.
type assignment struct {
	Request
	slots []slot
	// known are the remembered draws, and taken says which of them have been given out.
	known []Draw
	taken map[int]bool
	draws []choice
	// earlier are the draws of the attempt before, and useless the authorities that had to sign and could not.
	earlier []choice
	useless []string

	unclear, renewed []fields.Place
}

// choice is a draw with where its value came from.
type choice struct {
	Draw
	from provenance
}

type provenance int

const (
	madeNew provenance = iota
	fromMemory
	fromLive
)

var errKeyLost = errors.New("the key of a certificate authority is not known")

func (a *assignment) again(slots []slot) *assignment {
	return &assignment{
		Request: a.Request, slots: slots, known: withOwners(a.Remembered, slots, a.Live), taken: map[int]bool{},
		earlier: a.draws, useless: a.useless,
	}
}

func (a *assignment) values() (v Values) {
	for _, d := range a.draws {
		v.Draws = append(v.Draws, d.Draw)
	}
	return v
}

// answer is the Source of the rendering.
func (a *assignment) answer(call render.Call) (render.Value, error) {
	if isConversion(call.Function) {
		return call.New()
	}
	index, d := len(a.draws), choice{Draw: drawOf(call)}
	if index < len(a.slots) && a.slots[index].Function == call.Function {
		d.Places, d.Owners = a.slots[index].Places, a.slots[index].Owners
		d = a.reuse(d, a.slots[index], call)
	}
	authority, signs := call.Authority()
	switch {
	case d.from != madeNew:
	case index < len(a.earlier) && a.earlier[index].from == madeNew && a.earlier[index].signature() == d.signature():
		d.Draw = d.with(a.earlier[index].value())
	case signs && slices.ContainsFunc(a.draws, func(other choice) bool { return other.KeyLost && other.Value == authority.Text }):
		// A new authority makes all of its certificates new, so that they still fit together.
		a.useless = append(a.useless, authority.Text)
		return render.Value{}, errKeyLost
	default:
		value, err := call.New()
		if err != nil {
			return value, err
		}
		d.Draw = d.with(value)
	}
	a.draws = append(a.draws, d)
	return d.value(), nil
}

// reuse gives a draw the remembered or live value that belongs in its slot, if there is one.
func (a *assignment) reuse(d choice, s slot, call render.Call) choice {
	if s.Regenerates(a.Regenerate) {
		return d
	}
	old, found := a.remembered(d.Draw, false)
	from := fromMemory
	if !found && (a.SameRevision || s.Owners != nil) && !slices.ContainsFunc(a.known, func(k Draw) bool { return !k.Spare && sharesField(k, s.Draw) }) {
		old, found = a.live(s, call)
		from = fromLive
	}
	if !found {
		old, found = a.remembered(d.Draw, true)
		from = fromMemory
	}
	needsKey := slices.ContainsFunc(s.spots, func(at spot) bool { return at.showsKey })
	switch {
	case !found, old.KeyLost && (needsKey || slices.Contains(a.useless, old.Value)):
	case NearsEnd(old.Value, a.Now):
		a.renewed = append(a.renewed, s.Places...)
	default:
		d.Draw, d.from = d.with(old.value()), from
		d.KeyLost = old.KeyLost
	}
	return d
}

// Regenerates reports whether a value is to be new: for one of its owners, or else for all of its places.
func (d Draw) Regenerates(wanted func(fields.Place) bool) bool {
	return slices.ContainsFunc(fieldsOf(d), wanted) ||
		len(d.Places) > 0 && !slices.ContainsFunc(d.Places, func(place fields.Place) bool { return !wanted(place) })
}

// remembered returns the draw of the same call with the same owner.
func (a *assignment) remembered(d Draw, spare bool) (Draw, bool) {
	var matches []int
	for i, old := range a.known {
		if old.Spare == spare && old.signature() == d.signature() && !old.Regenerates(a.Regenerate) &&
			slices.ContainsFunc(old.Owners, func(o Owner) bool { return slices.Contains(d.Owners, o) }) {
			matches = append(matches, i)
		}
	}
	if len(matches) == 0 {
		return Draw{}, false
	}
	// Values that go into the same places, such as the halves of one key, keep their order.
	exact := slices.IndexFunc(matches, func(i int) bool { return !a.taken[i] && slices.Equal(a.known[i].Owners, d.Owners) })
	chosen := matches[max(0, exact)]
	if exact < 0 && !spare && isRandom(d.Function) && a.disputed(d, matches) {
		a.unclear = append(a.unclear, fieldsOf(d)...)
	}
	a.taken[chosen] = true
	return a.known[chosen], true
}

// disputed reports whether giving a draw the first of its matches would drop another value, or pass one to a new owner
// while the old one still has it.
func (a *assignment) disputed(d Draw, matches []int) bool {
	old := a.known[matches[0]]
	gains := slices.ContainsFunc(d.Owners, func(o Owner) bool { return !slices.Contains(old.Owners, o) })
	claims := 0
	for _, s := range a.slots {
		if s.Function == d.Function && slices.ContainsFunc(s.Owners, func(o Owner) bool { return slices.Contains(old.Owners, o) }) {
			claims++
		}
	}
	differ := slices.ContainsFunc(matches, func(i int) bool { return a.known[i].Value != old.Value && !slices.Equal(a.known[i].Owners, old.Owners) })
	return differ || gains && claims > len(matches)
}

func fieldsOf(d Draw) (places []fields.Place) {
	for _, o := range d.Owners {
		places = append(places, o.Field)
	}
	return places
}

func sharesField(a, b Draw) bool {
	return slices.ContainsFunc(fieldsOf(a), func(field fields.Place) bool { return slices.Contains(fieldsOf(b), field) })
}

// maxSpares keeps what is remembered small.
const maxSpares = 100

// finish accounts for the remembered values that were not given out, and for the live ones that were not taken.
func (a *assignment) finish(chart Chart, out *render.Output) *Result {
	result := &Result{Values: a.values(), Unclear: a.unclear, Renewed: a.renewed}
	result.Owned = true
	rendered := fields.OfAll(out.Objects, chart.Identify)
	for i, old := range a.known {
		if a.taken[i] || old.Owners == nil || old.Regenerates(a.Regenerate) {
			continue
		}
		// The chart may have read the value with lookup.
		stays := slices.ContainsFunc(rendered, func(f fields.Field) bool {
			return slices.Contains(fieldsOf(old), withoutPositions(f.Place())) && fields.Shows(f.Text, needle(old.Value))
		})
		dropped := false
		for _, d := range a.draws {
			if stays || !sharesField(old, d.Draw) {
				continue
			}
			shared := slices.DeleteFunc(fieldsOf(d.Draw), func(field fields.Place) bool { return !slices.Contains(fieldsOf(old), field) })
			sameCall, isNew := d.signature() == old.signature(), d.from == madeNew && !old.Spare && !d.Regenerates(a.Regenerate)
			dropped = dropped || sameCall || d.Function == old.Function && !isRandom(d.Function)
			if isNew && sameCall && isRandom(d.Function) {
				result.Unclear = append(result.Unclear, shared...)
			} else if isNew && !isHash(d.Function) && len(a.renewed) == 0 {
				result.Replaced = append(result.Replaced, slices.DeleteFunc(shared, func(field fields.Place) bool { return !fields.IsSecret(field.Object()) })...)
			}
		}
		if !dropped && len(result.Draws) < len(a.draws)+maxSpares {
			old.Spare = true
			result.Draws = append(result.Draws, old)
		}
	}
	a.pinRest(result, rendered)
	return result
}
