package render

import (
	"math"
	"reflect"
	"regexp"
	"strings"
)

// elementSize is about what one element of a list or dict takes, beside its content.
const elementSize = 16

// shallow has the functions that do not look inside the values that they get. Charts pass them dicts that hold
// themselves, such as after `set . "root" .`, and that does no harm.
var shallow = func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`include tpl required default empty coalesce all any ternary eq ne lt le gt ge
		dict get set unset hasKey pluck dig keys values pick omit kindIs kindOf typeIs typeOf typeIsLike deepEqual
		list tuple append push prepend concat first rest last initial reverse compact slice chunk has without uniq
		mustAppend mustPush mustPrepend mustFirst mustRest mustLast mustInitial mustReverse mustCompact mustSlice mustChunk
		mustHas mustWithout mustUniq`) {
		names[name] = true
	}
	return names
}()

// checkCall refuses a call that would never end, or make too much. It returns the size of the values that the
// function will read.
func checkCall(name string, args []reflect.Value) (size int) {
	switch {
	case name == "dict":
		// Its keys are printed.
		for i := 0; i < args[0].Len(); i += 2 {
			sizeOf(name, args[0].Index(i))
		}
	case shallow[name]:
	case strings.HasPrefix(name, "merge") || strings.HasPrefix(name, "mustMerge"):
		dicts := append([]map[string]any{args[0].Interface().(map[string]any)}, args[1].Interface().([]map[string]any)...)
		w := weighing{use: name}
		for i, source := range dicts {
			for _, earlier := range dicts[:i] {
				w.addCommon(reflect.ValueOf(earlier), reflect.ValueOf(source), 0)
			}
		}
	default:
		size = sizeOf(name, args...)
		if expected := expectedSize(name, args); expected > maxText {
			refuse("a template asks %s for %.0f MiB, and the limit is %d MiB", name, expected/(1<<20), maxText>>20)
		}
	}
	return size
}

// checkResult refuses a result that is too large, and returns about how much memory the call has taken.
func checkResult(name string, result reflect.Value, argumentSize int) int {
	size := 0
	switch result = indirect(result); {
	case name == "set":
		return elementSize
	case result.Kind() == reflect.String:
		size = result.Len()
	case result.Kind() == reflect.Slice || result.Kind() == reflect.Map:
		size = result.Len()*elementSize + argumentSize
	}
	if size > 2*maxText {
		refuse("the result of %s is larger than the limit of %d MiB", name, maxText>>20)
	}
	return size
}

var printfWidth = regexp.MustCompile(`%[^a-zA-Z%]*(\d{4}|\*)`)

// expectedSize estimates the result of those functions that can make much of little.
func expectedSize(name string, args []reflect.Value) float64 {
	number := func(i int) float64 { return float64(args[i].Int()) }
	length := func(i int) float64 { return float64(args[i].Len()) }
	count := func(i int, part string) float64 { return float64(strings.Count(args[i].String(), part)) }
	switch name {
	case "repeat":
		return number(0) * length(1)
	case "indent", "nindent":
		return number(0) * (count(1, "\n") + 1)
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "until":
		return math.Abs(number(0)) * 8
	case "untilStep":
		return math.Abs(number(1)-number(0)) / max(1, math.Abs(number(2))) * 8
	case "seq":
		bounds, step := append([]int{1}, args[0].Interface().([]int)...), 1.0
		if len(bounds) == 4 {
			step = max(1, math.Abs(float64(bounds[2])))
		}
		return math.Abs(float64(bounds[len(bounds)-1])-float64(bounds[min(1, max(0, len(bounds)-2))])) / step * 8
	case "replace":
		return count(2, args[0].String()) * length(1)
	case "regexReplaceAll", "mustRegexReplaceAll", "regexReplaceAllLiteral", "mustRegexReplaceAllLiteral":
		// Each $ may stand for all that matched.
		size := count(2, "$") * length(1)
		if (length(1)+1)*length(2) > maxText {
			size += matches(args[0].String(), args[1].String()) * length(2)
		}
		return size
	case "regexSplit", "mustRegexSplit", "regexFindAll", "mustRegexFindAll":
		if length(1)*elementSize > maxText {
			return matches(args[0].String(), args[1].String()) * elementSize
		}
	case "split", "splitList", "splitn":
		return count(len(args)-1, args[0].String()) * elementSize
	case "join":
		if list := indirect(args[1]); list.Kind() == reflect.Slice {
			return float64(list.Len()) * length(0)
		}
	case "wrapWith":
		return length(2) / max(1, number(0)) * length(1)
	case "printf":
		// Go allows a width of a million, and an index lets each verb print the same argument.
		wide := len(printfWidth.FindAllStringIndex(args[0].String(), maxText>>19))
		return float64(wide)*1e6 + count(0, "%[")*float64(sizeOf(name, args[1]))
	}
	return 0
}

func matches(pattern, text string) (n float64) {
	// The function itself reports a pattern that is not valid.
	if compiled, err := regexp.Compile(pattern); err == nil {
		compiled.ReplaceAllStringFunc(text, func(string) string { n++; return "" })
	}
	return n
}

func indirect(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.Interface {
		return value.Elem()
	}
	return value
}

// sizeOf returns about how long values are when they are written out. It refuses those that are too long or endless.
func sizeOf(use string, values ...reflect.Value) int {
	w := weighing{use: use}
	for _, value := range values {
		w.add(value, 0)
	}
	return w.size
}

type weighing struct {
	use  string
	size int
}

func (w *weighing) grow(size, depth int) {
	if depth > maxDepth {
		refuse("%s was given a dict that holds itself, or is nested more than %d deep", w.use, maxDepth)
	}
	w.size += size
	if w.size > maxText {
		refuse("%s was given a value that holds itself, or is larger than the limit of %d MiB", w.use, maxText>>20)
	}
}

func (w *weighing) add(value reflect.Value, depth int) {
	w.grow(elementSize+depth, depth)
	switch value = indirect(value); {
	case value.Kind() == reflect.String, value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		w.grow(value.Len(), depth)
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			w.add(value.Index(i), depth+1)
		}
	case value.Kind() == reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			w.add(entry.Key(), depth)
			w.add(entry.Value(), depth+1)
		}
	}
}

// addCommon follows the keys that two dicts share, as a merge does.
func (w *weighing) addCommon(a, b reflect.Value, depth int) {
	w.grow(elementSize, depth)
	a, b = indirect(a), indirect(b)
	if a.Kind() == reflect.Map && b.Kind() == reflect.Map && a.Type().Key() == b.Type().Key() {
		for entry := a.MapRange(); entry.Next(); {
			w.addCommon(entry.Value(), b.MapIndex(entry.Key()), depth+1)
		}
	}
}
