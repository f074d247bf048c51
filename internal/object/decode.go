package object

import (
	"math"
	"strconv"
)

// Decode returns a canonical value as maps, slices, strings, bools, int64s and float64s.
func (v JSON) Decode() any {
	if v == nil {
		return nil
	}
	value, _ := decoder{JSON: v, copied: string(v)}.value(0)
	return value
}

// decoder cuts its strings out of one copy of the JSON, which saves an allocation for each.
type decoder struct {
	JSON
	copied string
	// scratch may be nil.
	scratch *Scratch
}

func (d decoder) value(i int) (value any, end int) {
	v := d.JSON
	switch v[i] {
	case '{':
		object := d.scratch.newMap()
		for i = skipSpace(v, i+1); v[i] != '}'; i = skipComma(v, i) {
			key, keyEnd := d.text(i)
			object[key], i = d.value(skipSpace(v, skipSpace(v, keyEnd)+1))
		}
		return object, i + 1
	case '[':
		array := []any{}
		for i = skipSpace(v, i+1); v[i] != ']'; i = skipComma(v, i) {
			value, i = d.value(i)
			array = append(array, value)
		}
		return array, i + 1
	case '"':
		return d.text(i)
	}
	end = skipValue(v, i)
	return v[i:end].scalar(), end
}

func (d decoder) text(start int) (text string, end int) {
	for i := start + 1; d.copied[i] != '\\'; i++ {
		if d.copied[i] == '"' {
			return d.copied[start+1 : i], i + 1
		}
	}
	end = skipString(d.JSON, start)
	return d.JSON[start:end].Text(), end
}

func (v JSON) scalar() any {
	switch v.Type() {
	case Bool:
		return v[0] == 't'
	case Number:
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return n
		}
		// JSON has no infinity, so a number that is too large becomes the largest.
		f, _ := strconv.ParseFloat(string(v), 64)
		return min(max(f, -math.MaxFloat64), math.MaxFloat64)
	default:
		return nil
	}
}

// Scratch decodes one object after another into the same maps, which are most of what decoding allocates.
type Scratch struct {
	maps []map[string]any
	used int
}

// Map decodes a canonical object. The next call changes the result.
func (s *Scratch) Map(v JSON) map[string]any {
	s.used = 0
	value, _ := decoder{v, string(v), s}.value(0)
	object, _ := value.(map[string]any)
	return object
}

func (s *Scratch) newMap() map[string]any {
	// A map that has grown past this is slow to clear and to go through.
	const small = 8
	switch {
	case s == nil:
		return map[string]any{}
	case s.used == len(s.maps):
		s.maps = append(s.maps, map[string]any{})
	case len(s.maps[s.used]) > small:
		s.maps[s.used] = map[string]any{}
	default:
		clear(s.maps[s.used])
	}
	s.used++
	return s.maps[s.used-1]
}
