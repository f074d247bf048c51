package generated

import (
	"bytes"
	"math/bits"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
)

// manyDraws is the number of calls from which a rendering for each costs more than those of locateInGroups.
const manyDraws = 32

// locateInGroups finds the spots of many calls at once, by their indexes. For each bit of an index it varies the calls
// that have the bit, and then those that lack it. An object that changes in just one rendering of every such pair depends
// on one call, and those renderings spell its index. A call that may share an object with another is left out.
func locateInGroups(chart Chart, base func() Source, out *render.Output, draws []Draw) map[int][]spot {
	if len(draws) < manyDraws {
		return nil
	}
	// changedBy has, for each object, the bits at which the calls without the bit changed it, and those with it.
	changedBy, width := make([][2]int, len(out.Objects)), bits.Len(uint(len(draws)-1))
	var first [2]*render.Output
	for bit := range width {
		for side := range 2 {
			other := probeGroup(chart, base, draws, func(index int) bool { return index>>bit&1 == side })
			if other == nil || len(other.Objects) != len(out.Objects) {
				return nil
			}
			if bit == 0 {
				first[side] = other
			}
			for i, o := range out.Objects {
				if !bytes.Equal(o.JSON(), other.Objects[i].JSON()) {
					changedBy[i][side] |= 1 << bit
				}
			}
		}
	}
	located, everyBit := make(map[int][]spot, len(draws)), 1<<width-1
	for index := range draws {
		located[index] = nil
	}
	var shared [][2]int
	for i, changed := range changedBy {
		switch index := changed[1]; {
		case changed == [2]int{}:
		case changed[0]|changed[1] != everyBit || changed[0]&changed[1] == 0 && index >= len(draws):
			return nil // the calls' effects do not simply add up
		case changed[0]&changed[1] != 0:
			shared = append(shared, changed)
		default:
			one, other := &render.Output{Objects: out.Objects[i : i+1]}, &render.Output{Objects: first[index&1].Objects[i : i+1]}
			located[index] = append(located[index], compare(chart, one, other, draws[index])...)
		}
	}
	for _, changed := range shared {
		for index := range draws {
			if index&^changed[1] == 0 && everyBit&^index&^changed[0] == 0 {
				delete(located, index)
			}
		}
	}
	return located
}

// probeGroup renders the chart with other results for some of its calls. It returns nil if the chart then fails, or makes
// other calls.
func probeGroup(chart Chart, base func() Source, draws []Draw, varies func(index int) bool) *render.Output {
	var made Values
	others := base()
	out, err := chart.Render(made.Record(func(call render.Call) (render.Value, error) {
		value, err := others(call)
		if varies(len(made.Draws)) && !isConversion(call.Function) {
			return standIn(call, 1), nil
		}
		return value, err
	}))
	if err != nil || !sameCalls(draws, made.Draws) {
		return nil
	}
	return out
}
