package render

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// Helm makes a float64 of every number in a file, and an int64 of one from --set. Charts are written for either, so here
// a whole number serves as both: it prints as an integer, and it compares and formats as whichever the template expects.

// numberFunctions returns the functions that would otherwise tell the two apart. knowsFloats says that the chart
// recognises a number by the type float64.
func numberFunctions(knowsFloats bool) template.FuncMap {
	functions := template.FuncMap{
		"eq": equalsAny,
		"ne": func(a, b any) (bool, error) { same, err := equalsAny(a, b); return !same, err },
		"lt": ordered(-1), "le": ordered(-1, 0), "gt": ordered(1), "ge": ordered(1, 0),
		"printf": func(format string, args ...any) string {
			for i, arg := range args {
				if mayBeFloat(arg) {
					args[i] = wholeNumber(asInteger(arg).(int64))
				}
			}
			// %T would show the wrapper.
			return strings.ReplaceAll(fmt.Sprintf(format, args...), reflect.TypeFor[wholeNumber]().String(), "float64")
		},
	}
	if knowsFloats {
		for _, prefix := range []string{"kind", "type"} {
			of := sprigFunctions()[prefix+"Of"].(func(any) string)
			functions[prefix+"Is"] = func(name string, value any) bool { return name == of(value) || name == "float64" && mayBeFloat(value) }
			functions[prefix+"Of"] = func(value any) string {
				if mayBeFloat(value) {
					return "float64"
				}
				return of(value)
			}
		}
	}
	return functions
}

// printing lists the functions that turn a number into text, which would have an exponent for a large float64.
var printing = []string{"print", "println", "toString", "quote", "squote", "cat", "urlquery", "join", "toStrings"}

// asInteger returns a whole float64 as an int64, also in a list, and anything else as it is.
func asInteger(value any) any {
	if list, ok := value.([]any); ok && slices.ContainsFunc(list, mayBeFloat) {
		list = slices.Clone(list)
		for i, element := range list {
			if mayBeFloat(element) {
				list[i] = asInteger(element)
			}
		}
		return list
	}
	if f, ok := value.(float64); ok && f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		return int64(f)
	}
	return value
}

// mayBeFloat reports a whole number that Helm gives as a float64 when it comes from a file.
func mayBeFloat(value any) bool {
	if f, ok := value.(float64); ok {
		value = asInteger(f)
	}
	_, ok := value.(int64)
	return ok
}

// wholeNumber suits the verbs for integers and those for floats.
type wholeNumber int64

var floatVerb = regexp.MustCompile(`[eEfFgG]$|\.\d+v$`)

func (n wholeNumber) Format(state fmt.State, verb rune) {
	var value any = int64(n)
	format := fmt.FormatString(state, verb)
	if floatVerb.MatchString(format) {
		value = float64(n)
	}
	_, _ = fmt.Fprintf(state, format, value) // it writes to memory
}

// compare orders two numbers or two strings, of whatever types.
func compare(a, b reflect.Value) (order int, ok bool) {
	number := func(v reflect.Value) *big.Float {
		switch {
		case v.CanInt():
			return new(big.Float).SetInt64(v.Int())
		case v.CanUint():
			return new(big.Float).SetUint64(v.Uint())
		case v.CanFloat() && !math.IsNaN(v.Float()):
			return big.NewFloat(v.Float())
		}
		return nil
	}
	if a.Kind() == reflect.String && b.Kind() == reflect.String {
		return cmp.Compare(a.String(), b.String()), true
	}
	if x, y := number(a), number(b); x != nil && y != nil {
		return x.Cmp(y), true
	}
	return 0, false
}

func ordered(accepted ...int) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		order, ok := compare(reflect.ValueOf(a), reflect.ValueOf(b))
		if !ok {
			return false, fmt.Errorf("incompatible types for comparison: %T and %T", a, b)
		}
		return slices.Contains(accepted, order), nil
	}
}

func equalsAny(first any, others ...any) (bool, error) {
	if len(others) == 0 {
		return false, errors.New("missing argument for comparison")
	}
	isNil := func(v reflect.Value) bool {
		return !v.IsValid() || slices.Contains([]reflect.Kind{reflect.Map, reflect.Slice, reflect.Pointer}, v.Kind()) && v.IsNil()
	}
	for _, other := range others {
		a, b := reflect.ValueOf(first), reflect.ValueOf(other)
		order, same := compare(a, b)
		switch {
		case same:
			same = order == 0
		case isNil(a) || isNil(b):
			same = isNil(a) == isNil(b)
		case a.Kind() != b.Kind() || !b.Comparable():
			return false, fmt.Errorf("incompatible types for comparison: %T and %T", first, other)
		default:
			same = first == other
		}
		if same {
			return true, nil
		}
	}
	return false, nil
}
