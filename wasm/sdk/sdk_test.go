package sdk

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	os.Exit(m.Run())
}

func replyTo(t require.TestingT, transform Transform, object string) string {
	var out strings.Builder
	require.NoError(t, serve(transform, strings.NewReader(`{"config":{"n":"7"}}`+"\n"+object+"\n"), &out))
	return strings.TrimSpace(out.String())
}

func TestReplies(t *testing.T) {
	const pod = `{"kind":"Pod","metadata":{"name":"p","labels":null},"spec":{"containers":[{"name":"a"},{"name":"b"}],"n":9007199254740993}}`
	for want, transform := range map[string]func(*Object, *Value){
		`{}`: func(o *Object, _ *Value) { o.Get("kind").Set("Pod"); o.Get("no", "such").Delete() },
		`{"patch":[{"op":"replace","path":"/metadata/labels","value":{"a/b":"c"}},{"op":"add","path":"/metadata/labels/d~1e","value":"f"}]}`: func(o *Object, _ *Value) {
			o.SetLabel("a/b", "c")
			o.SetLabel("d/e", "f")
		},
		`{"patch":[{"op":"remove","path":"/spec/containers/0"},{"op":"remove","path":"/spec/containers/0"}]}`: func(o *Object, _ *Value) {
			for _, container := range o.Containers() {
				container.Delete()
			}
		},
		`{"patch":[{"op":"replace","path":"/spec/n","value":9007199254741000}]}`: func(o *Object, config *Value) {
			o.Get("spec", "n").Set(o.Get("spec", "n").Int() + config.Get("n").Int())
		},
		`{"objects":[{"copy":"p"}]}`: func(o *Object, _ *Value) {
			o.Drop()
			o.Add(map[string]any{"copy": o.Get("metadata", "name")})
		},
		`{"results":[{"severity":"warning","message":"\"odd\"","field":{"path":"spec.containers[1][\"a.b\"]"}}]}`: func(o *Object, _ *Value) {
			o.Containers()[1].Get("a.b").Warn(`"odd"`)
		},
	} {
		require.Equal(t, want, replyTo(t, func(o *Object, config *Value) error { transform(o, config); return nil }, pod))
	}
}

func TestImpossibleWritesAreErrors(t *testing.T) {
	const object = `{"list":[1],"map":{"a":1},"text":"x"}`
	for want, transform := range map[string]Transform{
		"it is not a map":  func(o *Object, _ *Value) error { o.Get("text", "a").Set(1); return nil },
		"below this field": func(o *Object, _ *Value) error { o.Get("list", "a").Set(1); return nil },
		"not a list":       func(o *Object, _ *Value) error { o.Get("map").Append(1); return nil },
		"unsupported type": func(o *Object, _ *Value) error { o.Get("map").Set(func() {}); return nil },
		"returned":         func(*Object, *Value) error { return errors.New("returned") },
	} {
		outcome, err := Apply(transform, object, "")
		require.NoError(t, err)
		require.Equal(t, []string{object}, outcome.Objects)
		require.Len(t, outcome.Results, 1)
		require.Equal(t, "error", outcome.Results[0].Severity)
		require.Contains(t, outcome.Results[0].Message, want)
	}
	require.ErrorContains(t, serve(nil, strings.NewReader("kind: ResourceList\n"), nil), "must start with")
}

var anyKey = rapid.SampledFrom([]string{"a", "b", "c/d", "~0", `q"\`, "é}", "a longer key, of more than eight bytes]"})

func anyValue(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{rapid.String().AsAny(), anyKey.AsAny(), rapid.SampledFrom([]any{nil, true, 1.5, -3.0})}
	if depth > 0 {
		choices = append(choices, rapid.MapOfN(anyKey, anyValue(depth-1), 0, 4).AsAny(), rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

func walk(t *rapid.T, v *Value) *Value {
	for range rapid.IntRange(1, 3).Draw(t, "depth") {
		if items := v.Items(); len(items) > 0 {
			v = items[rapid.IntRange(0, len(items)-1).Draw(t, "item")]
		} else {
			v = v.Get(anyKey.Draw(t, "key"))
		}
	}
	return v
}

// The patch that kx gets must give the object that the transform, and its unit test, saw.
func TestPatchMatchesTheEditedObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, err := json.MarshalIndent(rapid.MapOfN(anyKey, anyValue(2), 1, 5).Draw(t, "object"), "", "")
		require.NoError(t, err)
		var seen string
		reply := replyTo(t, func(o *Object, _ *Value) error {
			for range rapid.IntRange(0, 6).Draw(t, "edits") {
				switch place := walk(t, &o.Value); rapid.IntRange(0, 3).Draw(t, "edit") {
				case 0:
					place.Set(anyValue(1).Draw(t, "value"))
				case 1:
					place.Append(anyValue(1).Draw(t, "item"))
				case 2:
					place.Delete()
				default:
					_, _ = place.Keys(), place.String()
				}
			}
			seen = o.JSON()
			return nil
		}, strings.ReplaceAll(string(before), "\n", rapid.SampledFrom([]string{"", " "}).Draw(t, "space")))
		var parsed struct{ Patch jsonpatch.Patch }
		require.NoError(t, json.Unmarshal([]byte(reply), &parsed))
		after, err := parsed.Patch.Apply(before)
		require.NoError(t, err, reply)
		require.JSONEq(t, seen, string(after), reply)
	})
}

func TestDataComesFromTheHeader(t *testing.T) {
	var out strings.Builder
	input := `{"config":{},"data":{"a.yaml":{"team":"shop"}}}` + "\n{}\n"
	require.NoError(t, serve(func(obj *Object, _ *Value) error {
		obj.Get("team").Set(Data("a.yaml").Get("team").String() + Data("b.yaml").StringOr("!"))
		return nil
	}, strings.NewReader(input), &out))
	require.Contains(t, out.String(), `"shop!"`)
}
