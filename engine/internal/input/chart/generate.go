package chart

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
)

var sprigFunctions = sync.OnceValue(sprig.TxtFuncMap)

// unrepeatable lists the template functions that give another result on each call.
var unrepeatable = []string{
	"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4", "now",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// draw is the result of one call of an unrepeatable function. Its JSON is a stored format.
type draw struct {
	Function string `json:"function"`
	// Arguments is a digest.
	Arguments string `json:"arguments"`
	// Value is the result as text. For a certificate it is the certificate, and Key its private key.
	Value string `json:"value"`
	Key   string `json:"key,omitempty"`
	// KeyLost marks an authority that was taken from live objects without its key, and so can sign nothing more.
	KeyLost bool `json:"keyLost,omitempty"`
	// Places are the fields that depend on the value. They identify it when templates are moved or reordered.
	Places []string `json:"places,omitempty"`
	// Spare marks a value that the chart does not ask for at present. It is kept in case its place comes back.
	Spare bool `json:"spare,omitempty"`
}

// call is equal for calls that can stand in for each other.
func (d draw) call() string { return d.Function + " " + d.Arguments }

func (d draw) isCertificate() bool { return d.Key != "" }

// isCostly reports a key or a certificate, which takes too long to make for trying it out.
func (d draw) isCostly() bool { return strings.HasPrefix(d.Function, "gen") }

// supply says where the results of unrepeatable functions come from. What it lacks is generated.
type supply struct {
	// queues has, for each call, the results of its first, second and later occurrences. A zero draw leaves a gap.
	queues map[string][]draw
	// override, if set, may replace the result of the index-th call of the rendering.
	override func(index int, wanted draw, args []reflect.Value, generate func() draw) (draw, bool)
}

func supplyOf(draws []draw) supply {
	queues := map[string][]draw{}
	for _, d := range draws {
		if !d.Spare {
			queues[d.call()] = append(queues[d.call()], d)
		}
	}
	return supply{queues: queues}
}

// lostKeyError says that a certificate is wanted from an authority that cannot sign.
type lostKeyError struct{ authority string }

func (lostKeyError) Error() string {
	return "the key of a remembered certificate authority is not known"
}

// generator serves the unrepeatable functions in one rendering.
type generator struct {
	supply
	watchdog *watchdog
	now      time.Time
	counts   map[string]int
	// draws are the results, in the order of the calls.
	draws []draw
}

// functions wraps sprig's functions under their own signatures, since its type for certificates is not exported.
func (g *generator) functions() template.FuncMap {
	functions := template.FuncMap{
		// Sprig gives a map's keys and values in an order that differs from run to run.
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
	for _, name := range unrepeatable {
		original := reflect.ValueOf(sprigFunctions()[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			return results(g.draw(name, original, args), original.Type())
		}).Interface()
	}
	now := functions["now"].(func() time.Time)
	// Sprig formats in the machine's zone, which differs between a laptop and CI. A remembered time has its own.
	functions["date"] = func(format string, date any) string {
		switch t := date.(type) {
		case time.Time:
			return t.Format(format)
		case *time.Time, int, int32, int64:
			return sprigFunctions()["date"].(func(string, any) string)(format, date)
		}
		return now().Format(format)
	}
	functions["ago"] = func(date any) string {
		if t, ok := date.(time.Time); ok {
			return now().Sub(t).Round(time.Second).String()
		}
		return sprigFunctions()["ago"].(func(any) string)(date)
	}
	return functions
}

func (g *generator) draw(name string, original reflect.Value, args []reflect.Value) draw {
	g.watchdog.tick()
	var described []byte
	for _, arg := range args {
		described = fmt.Appendf(described, "%q ", fmt.Sprint(arg.Interface()))
	}
	d := draw{Function: name, Arguments: installation.Digest(described)}
	generate := func() draw { return g.generate(d, original, args) }
	occurrence := g.counts[d.call()]
	g.counts[d.call()]++

	result, found := draw{}, false
	if g.override != nil {
		result, found = g.override(len(g.draws), d, args, generate)
	}
	if queue := g.queues[d.call()]; !found && occurrence < len(queue) && queue[occurrence].Function != "" {
		result, found = queue[occurrence], true
	}
	if !found {
		result = generate()
	}
	result.Arguments, result.Spare = d.Arguments, false
	g.draws = append(g.draws, result)
	return result
}

func (g *generator) generate(d draw, original reflect.Value, args []reflect.Value) draw {
	switch {
	case d.Function == "now":
		d.Value = g.now.Format(time.RFC3339Nano)
		return d
	case strings.HasPrefix(d.Function, "rand") && d.Function != "randInt":
		g.watchdog.allow(d.Function, float64(args[0].Int()), 1<<20)
	case strings.HasPrefix(d.Function, "genSignedCert"):
		authority := args[4].FieldByName("Cert").String()
		if slices.ContainsFunc(g.draws, func(earlier draw) bool { return earlier.KeyLost && earlier.Value == authority }) {
			g.watchdog.stop(lostKeyError{authority})
		}
	}
	out := original.Call(args)
	if len(out) == 2 && !out[1].IsNil() {
		panic(out[1].Interface())
	}
	if out[0].Kind() == reflect.Struct {
		d.Value, d.Key = out[0].FieldByName("Cert").String(), out[0].FieldByName("Key").String()
	} else {
		d.Value = fmt.Sprint(out[0].Interface())
	}
	return d
}

// results turns a draw back into what a function of that type returns.
func results(d draw, function reflect.Type) []reflect.Value {
	value := reflect.New(function.Out(0)).Elem()
	var err error
	switch {
	case d.Function == "now":
		var t time.Time
		t, err = time.Parse(time.RFC3339Nano, d.Value)
		// Parse picks the machine's zone where the offset fits, and a zone's name or summer time would then show.
		if _, offset := t.Zone(); offset != 0 {
			t = t.In(time.FixedZone("", offset))
		} else {
			t = t.UTC()
		}
		value.Set(reflect.ValueOf(t))
	case value.Kind() == reflect.Struct:
		value.FieldByName("Cert").SetString(d.Value)
		value.FieldByName("Key").SetString(d.Key)
	case value.CanInt():
		var n int64
		n, err = strconv.ParseInt(d.Value, 10, 64)
		value.SetInt(n)
	default:
		value.SetString(d.Value)
	}
	if err != nil {
		panic(errors.New("the remembered value is damaged; --regenerate makes a new one"))
	}
	if function.NumOut() == 2 {
		return []reflect.Value{value, reflect.Zero(function.Out(1))}
	}
	return []reflect.Value{value}
}
