package chart

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kx-engine/kx/internal/parallel"
	"github.com/kx-engine/kx/internal/phrase"
)

// A generated value is known by the fields that it ends up in, not by the template or the turn in which it was drawn.
// So a password stays with its key of its Secret however the next version of the chart is arranged.

const (
	// distinctive is the length from which a random text does not turn up by chance.
	distinctive = 8
	// maxProbes bounds the extra renderings that trace values which do not show as they are, such as hashed ones.
	maxProbes = 48
	// maxRounds bounds the renderings that put values in their places. A value made from another needs one more.
	maxRounds = 5
	maxSpares = 100
)

// anotherTime differs from a time in each of its parts.
func anotherTime(t time.Time) time.Time {
	return t.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second)
}

// needles returns texts that only a field with the draw holds. Of PEM it takes one line, since indentation may vary.
func (d draw) needles() (needles []string) {
	for _, text := range []string{d.Value, d.Key} {
		if lines := strings.Split(strings.TrimSpace(text), "\n"); len(lines) >= 3 && strings.HasPrefix(text, "-----") {
			text = lines[max(1, len(lines)-3)]
		}
		if len(text) >= distinctive {
			needles = append(needles, text)
		}
	}
	return needles
}

// locate fills in the places of a rendering's draws.
func (r *Release) locate(ctx context.Context, out *rendering) {
	if len(out.draws) == 0 {
		return
	}
	fields := slices.Concat(r.fields(out.objects)...)
	var hidden []int
	for i := range out.draws {
		d, needles := &out.draws[i], out.draws[i].needles()
		d.Places = nil
		for _, f := range fields {
			if d.Function != "now" && slices.ContainsFunc(needles, f.shows) {
				d.Places = append(d.Places, f.place())
			}
		}
		if d.Places == nil && !d.isCostly() && len(hidden) < maxProbes {
			hidden = append(hidden, i)
		}
	}
	known, places := supplyOf(out.draws), make([][]string, len(hidden))
	parallel.For(len(hidden), func(n int) {
		probe, old := known, out.draws[hidden[n]]
		probe.override = func(index int, _ draw, _ []reflect.Value, generate func() draw) (draw, bool) {
			if index != hidden[n] {
				return draw{}, false
			}
			return vary(old, generate), true
		}
		if other, err := r.render(ctx, out.occasion, probe); err == nil {
			places[n] = r.changedPlaces(out.objects, other.objects)
		}
	})
	for n, i := range hidden {
		out.draws[i].Places = places[n]
	}
}

// vary returns another result for the same call, if there is one.
func vary(old draw, generate func() draw) draw {
	if t, err := time.Parse(time.RFC3339Nano, old.Value); err == nil && old.Function == "now" {
		old.Value = anotherTime(t).Format(time.RFC3339Nano)
		return old
	}
	other := generate()
	for tries := 0; tries < 50 && strings.EqualFold(other.Value, old.Value); tries++ {
		other = generate()
	}
	return other
}

// renderInPlace renders the chart so that each remembered value lands where it was before.
func (r *Release) renderInPlace(ctx context.Context, on occasion, remembered []draw) (*rendering, error) {
	from := supplyOf(remembered)
	for round := 1; ; round++ {
		out, err := r.render(ctx, on, from)
		if err != nil {
			return out, err
		}
		r.locate(ctx, out)
		assigned := assign(out.draws, remembered, texts(slices.Concat(r.fields(out.objects)...)))
		if round == maxRounds || slices.EqualFunc(assigned, out.draws, sameValue) {
			return out, nil
		}
		from = supply{queues: map[string][]draw{}}
		for i, d := range out.draws {
			from.queues[d.call()] = append(from.queues[d.call()], assigned[i])
		}
	}
}

func sameValue(a, b draw) bool { return a.call() == b.call() && a.Value == b.Value }

// assign returns the result that each call should get: a remembered one, the new one that it has, or zero for a new one.
// present has the places of all the rendering's fields.
func assign(calls, remembered []draw, present map[string]string) []draw {
	// A renamed object or key keeps its value, but a value whose place is still there never moves to another.
	renamed := func(call, old draw) bool {
		return !old.Spare && !slices.ContainsFunc(old.Places, func(place string) bool { _, ok := present[place]; return ok }) &&
			anyPair(call.Places, old.Places, func(a, b string) bool {
				ownerA, nameA, _ := strings.Cut(a, placeSeparator)
				ownerB, nameB, _ := strings.Cut(b, placeSeparator)
				return ownerA == ownerB || nameA == nameB && parseKey(ownerA).Kind == parseKey(ownerB).Kind
			})
	}
	assigned, taken := make([]draw, len(calls)), make([]bool, len(remembered))
	for _, fits := range []func(call, old draw) bool{
		func(call, old draw) bool { return call.Value == old.Value && slices.Equal(call.Places, old.Places) },
		func(call, old draw) bool { return slices.Equal(call.Places, old.Places) },
		func(call, old draw) bool { return call.Value == old.Value && overlap(call, old) },
		overlap,
		renamed,
	} {
		for i, call := range calls {
			for j, old := range remembered {
				if assigned[i].Function == "" && !taken[j] && call.call() == old.call() && fits(call, old) {
					assigned[i], taken[j] = old, true
				}
			}
		}
	}
	for i, call := range calls {
		isNew := !slices.ContainsFunc(remembered, func(old draw) bool { return sameValue(call, old) })
		// Every call of now in one run gives the same time, which is no secret that could end up in the wrong place.
		if assigned[i].Function == "" && (isNew || call.Function == "now" && len(call.Places) == 0) {
			assigned[i] = call
		}
	}
	return assigned
}

func overlap(a, b draw) bool {
	return anyPair(a.Places, b.Places, func(a, b string) bool { return a == b })
}

func anyPair(as, bs []string, match func(a, b string) bool) bool {
	return slices.ContainsFunc(as, func(a string) bool { return slices.ContainsFunc(bs, func(b string) bool { return match(a, b) }) })
}

// spares returns the remembered values that a rendering neither used nor replaced, and warns of those that it replaced.
func (r *Release) spares(out *rendering, remembered []draw) (spares []draw) {
	var replaced []string
	for _, old := range remembered {
		if len(old.Places) == 0 || slices.ContainsFunc(out.draws, func(d draw) bool { return sameValue(d, old) }) {
			continue
		}
		successor := slices.ContainsFunc(out.draws, func(d draw) bool {
			return overlap(d, old) && !slices.ContainsFunc(remembered, func(known draw) bool { return sameValue(d, known) })
		})
		if !successor {
			old.Spare = true
			spares = append(spares, old)
			continue
		}
		for _, place := range old.Places {
			if owner, _, _ := strings.Cut(place, placeSeparator); isSecretID(parseKey(owner)) {
				replaced = append(replaced, describePlace(place))
			}
		}
	}
	if replaced != nil {
		r.warnings = append(r.warnings, r.warning(RuleGenerated,
			"the chart now generates %s in another way or from other values, so it gets a new value", phrase.Some(union(replaced))))
	}
	return spares[:min(len(spares), maxSpares)]
}

// alwaysNew reports whether the project wants the value at a place generated on every run.
func (r *Release) alwaysNew(place string) bool {
	return slices.ContainsFunc(r.source.Helm.AlwaysRegenerate, func(name string) bool { return strings.HasSuffix(place, stepSeparator+name) })
}

// onlyFor reports whether a draw is used, and only in places that match.
func (d draw) onlyFor(match func(place string) bool) bool {
	return len(d.Places) > 0 && !slices.ContainsFunc(d.Places, func(place string) bool { return !match(place) })
}
