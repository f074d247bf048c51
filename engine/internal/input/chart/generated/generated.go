// Package generated decides which random values, times and certificates a chart gets, so that they last as they should.
//
// A value that ends up only in annotations, labels or the name of a Job or Pod lasts for one revision of the chart. Any
// other belongs to its object, its field and the text around it, and stays until it is regenerated or, as a certificate,
// nears its end. The order of the calls identifies nothing across revisions.
//
// Where a value ends up is found by experiment: the chart is rendered with stand-ins, and once more for each call with
// another stand-in for that call alone.
package generated

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// Source answers a chart's calls of the functions that generate values.
type Source = func(render.Call) (render.Value, error)

// Chart is a chart of which everything is fixed but the generated values.
type Chart struct {
	// Render is called concurrently.
	Render   func(Source) (*render.Output, error)
	Identify func(*manifest.Object) object.ID
}

// Values are the generated values of one revision of a chart. Their JSON is a stored format.
type Values struct {
	// Draws are in the order of the calls, followed by the spare ones.
	Draws []Draw `json:"draws,omitempty"`
	Pins  []Pin  `json:"pins,omitempty"`
	// Owned is false for values that were stored before draws had owners.
	Owned bool `json:"owned,omitempty"`
}

// Draw is the result of one call.
type Draw struct {
	Function string `json:"function"`
	// Arguments is a digest.
	Arguments string `json:"arguments"`
	// Value is the result as text. For a certificate it is the certificate, and Key its private key.
	Value string `json:"value"`
	Key   string `json:"key,omitempty"`
	// KeyLost marks a certificate that was taken from live objects without its key, and so can sign nothing more.
	KeyLost bool `json:"keyLost,omitempty"`
	// Places are the fields that depend on the value.
	Places []fields.Place `json:"places,omitempty"`
	// Owners say whose the value is. One that lasts for a revision has none.
	Owners []Owner `json:"owners,omitempty"`
	// Spare marks a value that the chart does not ask for at present. It is kept in case the same owner comes back, as
	// when a database is turned off and its volume stays.
	Spare bool `json:"spare,omitempty"`
}

// Owner is a place that a lasting value belongs to.
type Owner struct {
	// Field leaves out the positions in lists, which identify nothing.
	Field fields.Place `json:"field"`
	// Context is a digest of what stands around the value in that field.
	Context string `json:"context,omitempty"`
}

func drawOf(call render.Call) Draw {
	var described []byte
	for _, arg := range call.Args {
		described = fmt.Appendf(described, "%q ", fmt.Sprint(arg))
	}
	return Draw{Function: call.Function, Arguments: installation.Digest(described)}
}

// signature is equal for calls that can stand in for each other.
func (d Draw) signature() string { return d.Function + " " + d.Arguments }

func (d Draw) value() render.Value { return render.Value{Text: d.Value, Key: d.Key} }

func (d Draw) with(value render.Value) Draw {
	d.Value, d.Key = value.Text, value.Key
	return d
}

// minPassword is the length from which a random text is taken for a secret, and not for a suffix or a nonce.
const minPassword = 6

// Secret returns the part of a draw that must not be shown, if it has one.
func (d Draw) Secret() (string, bool) {
	if d.Key != "" {
		return d.Key, true
	}
	inName := slices.ContainsFunc(d.Places, func(place fields.Place) bool { return place.Name() == fields.ObjectName })
	return d.Value, d.Function != "now" && d.Function != "randInt" && len(d.Value) >= minPassword && !inName
}

// isRandom reports a function whose result has nothing to do with its arguments, so that only its place says whose it is.
func isRandom(function string) bool {
	return strings.HasPrefix(function, "rand") || function == "uuidv4" || function == "shuffle" || function == "genPrivateKey"
}

func isHash(function string) bool {
	return function == "bcrypt" || function == "htpasswd" || function == "encryptAES"
}

// isConversion reports a function that only reads a certificate, so that there is nothing to remember.
func isConversion(function string) bool { return function == "buildCustomCert" }

// Replay returns a source that repeats the values, for the same calls in the same order. rest answers other calls.
func (v Values) Replay(rest Source) Source {
	queues := map[string][]Draw{}
	for _, d := range v.Draws {
		if !d.Spare {
			queues[d.signature()] = append(queues[d.signature()], d)
		}
	}
	return func(call render.Call) (render.Value, error) {
		signature := drawOf(call).signature()
		queue := queues[signature]
		if len(queue) == 0 {
			return rest(call)
		}
		queues[signature] = queue[1:]
		return queue[0].value(), nil
	}
}

// OutrankedByLive returns the values with those of some objects made spare, so that the live ones count first.
func (v Values) OutrankedByLive(ids []object.ID) Values {
	v.Draws = slices.Clone(v.Draws)
	for i, d := range v.Draws {
		v.Draws[i].Spare = d.Spare || slices.ContainsFunc(d.Places, func(place fields.Place) bool { return slices.Contains(ids, place.Object()) })
	}
	return v
}

// Record returns a source that adds each of another's answers to the values.
func (v *Values) Record(from Source) Source {
	return func(call render.Call) (render.Value, error) {
		value, err := from(call)
		if err == nil && !isConversion(call.Function) {
			v.Draws = append(v.Draws, drawOf(call).with(value))
		}
		return value, err
	}
}
