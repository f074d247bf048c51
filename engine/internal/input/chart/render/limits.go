package render

import (
	"context"
	"fmt"
	"reflect"
	"runtime/metrics"
	"slices"
	"strings"
	"text/template"
	"time"
)

// The limits on one rendering.
const (
	maxTime   = 2 * time.Minute
	maxMemory = 1 << 30
	// maxText bounds the whole output, and each value that a template makes or prints.
	maxText = 64 << 20
	// maxDepth bounds how deep templates call each other, and how deep a value is nested.
	maxDepth = 2000
)

// LimitError is a refusal to go on with a chart that takes too much.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// limits enforces the limits in one rendering. Its methods stop that with a panic, which text/template turns into an error.
type limits struct {
	ctx      context.Context
	deadline time.Time
	ticks    int
	depth    int
	// made counts the bytes of all that this rendering has made, including what is garbage by now.
	made int
	// heapSize returns what the whole process holds.
	heapSize func() uint64
}

func newLimits(ctx context.Context) *limits {
	return &limits{ctx: ctx, deadline: time.Now().Add(maxTime), heapSize: heapSize}
}

func refuse(format string, args ...any) { panic(LimitError(fmt.Sprintf(format, args...))) }

func (l *limits) tick() string {
	l.ticks++
	if l.ticks%16 != 1 {
		return ""
	}
	if l.ctx.Err() != nil {
		refuse("%v", l.ctx.Err())
	}
	if time.Now().After(l.deadline) {
		refuse("its templates ran for longer than the limit of %s; look for a loop without an end", maxTime)
	}
	// What this rendering holds is at most what it has made, and at most what the whole process holds.
	if l.made > maxMemory && l.heapSize() > maxMemory {
		refuse("its templates use more than the limit of %d GiB of memory", maxMemory>>30)
	}
	return ""
}

func (l *limits) count(bytes int) {
	l.made += bytes
	if bytes > 1<<20 {
		l.ticks = 0
	}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (l *limits) enter() string {
	l.depth++
	if l.depth > maxDepth {
		refuse("its templates call each other more than %d deep; does a template, or a value given to tpl, refer to itself?", maxDepth)
	}
	return ""
}

func (l *limits) leave() string {
	l.depth--
	return ""
}

// output is the text of one template.
type output struct {
	limits *limits
	text   strings.Builder
}

func (o *output) Write(text []byte) (int, error) {
	if o.text.Len()+len(text) > maxText {
		return 0, LimitError(fmt.Sprintf("its output is larger than the limit of %d MiB", maxText>>20))
	}
	o.limits.count(len(text))
	return o.text.Write(text)
}

// guard wraps each function so that it keeps to the limits, and adds those that instrument calls.
func (l *limits) guard(functions template.FuncMap) template.FuncMap {
	for name, function := range functions {
		original := reflect.ValueOf(function)
		call := original.Call
		if original.Type().IsVariadic() {
			call = original.CallSlice
		}
		functions[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			l.tick()
			size := checkCall(name, args)
			if slices.Contains(printing, name) {
				args[len(args)-1] = withIntegers(args[len(args)-1])
			}
			results := call(args)
			l.count(checkResult(name, results[0], size))
			return results
		}).Interface()
	}
	functions[enterFunction], functions[leaveFunction], functions[tickFunction] = func() string { return l.enter() + l.tick() }, l.leave, l.tick
	functions[printFunction] = func(value reflect.Value) reflect.Value {
		if value.Kind() != reflect.String {
			sizeOf("printing", value)
		}
		return withIntegers(value)
	}
	return functions
}

func withIntegers(value reflect.Value) reflect.Value {
	if kind := indirect(value).Kind(); kind == reflect.Float64 || kind == reflect.Slice {
		return reflect.ValueOf(asInteger(value.Interface()))
	}
	return value
}
