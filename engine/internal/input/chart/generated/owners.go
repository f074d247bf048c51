package generated

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
)

// Locate returns the values with their owners, given the chart that they were drawn for. It is how values that were
// stored without owners get them.
func Locate(chart Chart, v Values) (Values, error) {
	drawn := slices.DeleteFunc(slices.Clone(v.Draws), func(d Draw) bool { return d.Spare })
	fits := func(slots []slot) bool {
		return slices.EqualFunc(drawn, slots, func(d Draw, s slot) bool { return d.Function == s.Function })
	}
	slots, err := locate(chart, func() Source { return StandIn })
	if err != nil || !fits(slots) {
		slots, err = locate(chart, func() Source { return v.Replay(StandIn) })
	}
	if err != nil || !fits(slots) {
		return v, err
	}
	for i, s := range slots {
		drawn[i].Places, drawn[i].Owners = s.Places, s.Owners
	}
	for _, d := range v.Draws {
		if d.Spare {
			d.Owners = ownersOfWholeFields(d)
			drawn = append(drawn, d)
		}
	}
	return Values{Draws: drawn, Pins: v.Pins, Owned: true}, nil
}

// ownersOfWholeFields returns the owners that a draw has if each of its lasting places holds nothing else.
func ownersOfWholeFields(d Draw) (owners []Owner) {
	for _, place := range d.Places {
		if !isTransient(place, d.Places) {
			owners = append(owners, ownerOf(d.Function, place, "\n"+blanked("a", "b")))
		}
	}
	return owners
}

// withOwners returns the remembered draws, each with the owners that it has among the slots. That is news for a draw
// that was stored without owners, and for one whose surroundings have changed in the live object as in the chart.
func withOwners(v Values, slots []slot, live func() map[fields.Place]string) []Draw {
	known := slices.Clone(v.Draws)
	for i, d := range known {
		if !v.Owned {
			known[i].Owners = ownersOfWholeFields(d)
		}
		isOwner := func(o Owner) bool { return slices.Contains(known[i].Owners, o) }
		near := slices.DeleteFunc(slices.Clone(slots), func(s slot) bool {
			return s.Function != d.Function || !sharesField(known[i], s.Draw) && (v.Owned || !mayHaveBeen(s, d))
		})
		if len(near) == 0 || v.Owned && (d.Spare || !isRandom(d.Function) || slices.ContainsFunc(near, func(s slot) bool { return slices.ContainsFunc(s.Owners, isOwner) })) {
			continue
		}
		if !isRandom(d.Function) {
			// The arguments tell such draws apart.
			for _, s := range near {
				known[i].Owners = append(known[i].Owners, s.Owners...)
			}
			continue
		}
		found := slices.IndexFunc(near, func(s slot) bool { value, _ := findLive(s, s.Value, slots, live()); return value == d.Value })
		showsLive := slices.ContainsFunc(d.Places, func(place fields.Place) bool { return fields.Shows(live()[place], needle(d.Value)) })
		alone := !slices.ContainsFunc(v.Draws, func(other Draw) bool {
			return !other.Spare && other.Function == d.Function && other.Value != d.Value && slices.Equal(other.Places, d.Places)
		})
		if found >= 0 || !v.Owned && len(near) == 1 && alone && !showsLive {
			known[i].Owners = near[max(0, found)].Owners
		}
	}
	return known
}

// mayHaveBeen reports whether a slot may be that of a draw without owners, though they share no field. Such a draw has no
// places if it is a key that shows nowhere, and its places have the real name where an object's name is generated.
func mayHaveBeen(s slot, d Draw) bool {
	if d.Places == nil {
		return !slices.ContainsFunc(s.spots, spot.shows) && (s.Key != "" || s.Function == "genPrivateKey")
	}
	return slices.ContainsFunc(s.spots, func(at spot) bool {
		return at.generatedName && slices.ContainsFunc(d.Places, func(place fields.Place) bool {
			return place.Name() == at.field.Name && place.Object().Kind == at.field.Place().Object().Kind
		})
	})
}
