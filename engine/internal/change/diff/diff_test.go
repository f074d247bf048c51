package diff

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

func lines(fields []Field) []string {
	var text []string
	for _, field := range fields {
		if field.Unknown {
			field.After = []byte("?")
		}
		text = append(text, fmt.Sprintf("%s: %s > %s", field.Path, field.Before, field.After))
	}
	return text
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"items pair by name": {
			`{"env":[{"name":"a","value":"1"},{"name":"b","value":"2"}]}`,
			`{"env":[{"name":"new"},{"name":"a","value":"1"},{"name":"b","value":"3"}]}`,
			[]string{`env[0]:  > {"name":"new"}`, `env[2].value: "2" > "3"`},
		},
		"an item without a key is put first": {
			`{"rules":[{"verbs":["get"]},{"verbs":["list"]}]}`, `{"rules":[{"verbs":["watch"]},{"verbs":["get"]},{"verbs":["list"]}]}`,
			[]string{`rules[0]:  > {"verbs":["watch"]}`},
		},
		"items without a key go from both ends": {
			`{"rules":[{"v":1},{"v":2},{"v":3},{"v":4}]}`, `{"rules":[{"v":2},{"v":3}]}`, []string{`rules[0]: {"v":1} > `, `rules[3]: {"v":4} > `},
		},
		"order matters": {
			`{"env":[{"name":"a"},{"name":"b"}]}`, `{"env":[{"name":"b"},{"name":"a"}]}`,
			[]string{`env: [{"name":"a"},{"name":"b"}] > [{"name":"b"},{"name":"a"}]`},
		},
		"null is a value":       {`{"a":null}`, `{"b":null}`, []string{`a: null > `, `b:  > null`}},
		"a type changes":        {`{"a":{"b":1}}`, `{"a":[1]}`, []string{`a: {"b":1} > [1]`}},
		"large integers differ": {`{"a":9007199254740993}`, `{"a":9007199254740992}`, []string{`a: 9007199254740993 > 9007199254740992`}},
		"a new object": {
			`null`, `{"metadata":{"labels":{"a.b/c":"d"}},"spec":{"template":{"x":{"y":1}}}}`,
			[]string{`metadata.labels["a.b/c"]:  > "d"`, `spec.template:  > {"x":{"y":1}}`},
		},
	} {
		assert.Equal(t, c.want, lines(Fields(object.JSON(c.before).Map(), object.JSON(c.after).Map(), nil)), name)
	}
}

func TestSecretsAndUnknowns(t *testing.T) {
	var secrets secret.Set
	secrets.AddValue("hunter2hunter2")
	before := map[string]any{"same": secret.Hidden{Value: "a"}, "changed": secret.Hidden{Value: "a"}, "pending": secret.Hidden{Value: "a"}}
	after := map[string]any{
		"same": secret.Hidden{Value: "a"}, "changed": secret.Hidden{Value: "b"}, "pending": secret.Hidden{Value: Unknown{}},
		"spec": map[string]any{"deep": map[string]any{"list": []any{"pw=hunter2hunter2", Unknown{}}}},
	}
	assert.Equal(t, []string{
		`changed: "***" > "***"`, `pending: "***" > ?`, `spec.deep.list[0]:  > "pw=***"`, `spec.deep.list[1]:  > ?`,
	}, lines(Fields(before, after, &secrets)))
}

func TestWhatIsHiddenOnOneSideIsMaskedOnBoth(t *testing.T) {
	before := map[string]any{"a": "old", "list": []any{"x", secret.Hidden{Value: "y"}}, "stars": "a"}
	after := map[string]any{"a": secret.Hidden{Value: "new"}, "list": []any{"x", "y"}, "stars": "***"}
	fields := Fields(before, after, nil)
	assert.Equal(t, []string{`a: "***" > "***"`, `stars: "a" > "***"`}, lines(fields))
	assert.True(t, fields[0].Masked)
	assert.False(t, fields[1].Masked, "those stars are the value")
}

func TestUnmet(t *testing.T) {
	for name, c := range map[string]struct {
		wanted, actual string
		want           []string
	}{
		"more is no matter":  {`{"a":1,"l":["x"]}`, `{"a":1,"b":2,"l":["w","x","y"]}`, nil},
		"the outermost lack": {`{"a":{"b":{"c":1}}}`, `{"a":{}}`, []string{"a.b a.b false"}},
		"an item that moved": {
			`{"l":[{"name":"p","v":1}]}`, `{"l":[{"name":"q"},{"name":"p","v":2}]}`, []string{"l[0].v l[1].v true"},
		},
		"another type": {`{"a":{"b":1}}`, `{"a":"b"}`, []string{"a a true"}},
	} {
		var found []string
		Unmet(object.JSON(c.wanted).Map(), object.JSON(c.actual).Map(), func(wanted, actual Side) {
			found = append(found, fmt.Sprint(wanted.Path, " ", actual.Path, " ", actual.Present))
		})
		assert.Equal(t, c.want, found, name)
	}
}
