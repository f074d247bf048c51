package secret

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func pod(namespace, spec string) map[string]any {
	return object.JSON(`{"kind":"Pod","metadata":{"name":"web","namespace":"` + namespace + `"},"spec":` + spec + `}`).Map()
}

func TestDependentFieldsAreConcealed(t *testing.T) {
	var set Set
	set.AddSensitive("3")
	set.AddFields(pod("shop", `{"args":["-v","3"],"on":true}`), fieldpath.Path{"spec", "args", 1}, fieldpath.Path{"spec", "on"})
	set.AllFieldsKnown()
	for name, c := range map[string]struct{ namespace, spec, want string }{
		"as rendered":              {"shop", `{"args":["-v","3"],"on":true}`, `{"args":["-v","***"],"on":"***"}`},
		"with an item put in":      {"shop", `{"args":["-x","-v","3"]}`, `{"args":["-x","-v","***"]}`},
		"with another value":       {"shop", `{"args":["-v","4"],"on":false}`, `{"args":["***","***"],"on":"***"}`},
		"without a namespace":      {"", `{"on":true}`, `{"on":"***"}`},
		"the same text by chance":  {"shop", `{"replicas":3,"tag":"3"}`, `{"replicas":3,"tag":"3"}`},
		"another namespace's twin": {"other", `{"on":true}`, `{"on":true}`},
	} {
		obj := pod(c.namespace, c.spec)
		assert.Equal(t, c.want != c.spec, set.Copy().Shows(object.Encode(obj)), name)
		set.Copy().Conceal(obj)
		assert.JSONEq(t, c.want, string(object.Encode(set.Value(obj["spec"]))), name)
	}
	assert.Equal(t, "spec.args[*]\nspec.on", set.Places(pod("shop", `{"args":["-v","3"],"on":true,"replicas":3}`)))
	assert.Equal(t, "bad value ***", set.Text("bad value 3"), "messages are still searched")
	assert.Equal(t, []string{"3"}, set.SensitiveIn(object.JSON(`{"pin":3}`)), "and so are a chart's values")

	set.AddSensitive("3")
	assert.Equal(t, Mask, set.Value(int64(3)), "a value from elsewhere has no known fields")
}

func TestSecretsFieldsAreConcealed(t *testing.T) {
	const mutation = `"annotations":{"config.kubernetes.io/apply-time-mutation":` +
		`"[{sourceRef: {kind: %s, name: from}, sourcePath: $.data.k, targetPath: $.data.fed}]"}`
	plainSource := func(object.ID, string) map[string]any { return map[string]any{} }
	unreadable := func(object.ID, string) map[string]any { return nil }
	for name, c := range map[string]struct {
		kind, metadata, want string
		lookup               Lookup
	}{
		"a Secret":                  {"Secret", "", `{"fed":"***","own":"***"}`, plainSource},
		"a ConfigMap":               {"ConfigMap", "", `{"fed":"a","own":"b"}`, plainSource},
		"fed by a Secret":           {"ConfigMap", fmt.Sprintf(mutation, "Secret"), `{"fed":"***","own":"b"}`, plainSource},
		"fed by a ConfigMap":        {"ConfigMap", fmt.Sprintf(mutation, "ConfigMap"), `{"fed":"a","own":"b"}`, plainSource},
		"fed by what is unreadable": {"ConfigMap", fmt.Sprintf(mutation, "ConfigMap"), `{"fed":"***","own":"b"}`, unreadable},
	} {
		obj := object.JSON(`{"apiVersion":"v1","kind":"` + c.kind + `","metadata":{` + c.metadata + `},"data":{"fed":"a","own":"b"}}`).Map()
		Conceal(obj, IsSecret(obj), NewFlow(c.lookup).Feeds(obj))
		assert.JSONEq(t, c.want, string(object.Encode((*Set)(nil).Value(obj["data"]))), name)
	}
}

func TestSensitiveInNamesOnlyWhatIsHeld(t *testing.T) {
	var set Set
	set.AddValue("only-in-a-secret")
	for _, value := range []string{"first-password", "second-password", "48151623", "unused-password"} {
		set.AddSensitive(value)
	}
	set.AddDerived("line one of a file\nline two of a file")
	for body, want := range map[string][]string{
		`{"a":"x first-password","b":["c2Vjb25kLXBhc3N3b3Jk"]}`: {"first-password", "second-password"},
		`{"a":48151623}`: {"48151623"},
		`{"a":"line one of a file\nline two of a file"}`:    {"line one of a file\nline two of a file"},
		`{"a":"line one of a file","b":"only-in-a-secret"}`: nil,
	} {
		assert.Equal(t, want, set.SensitiveIn(object.JSON(body)), body)
	}
}

func TestErrorKeepsItsIdentity(t *testing.T) {
	var set Set
	set.AddSensitive("first-password")
	err := set.Error(fmt.Errorf("reading first-password: %w", io.EOF))
	require.EqualError(t, err, "reading ***: EOF")
	require.ErrorIs(t, err, io.EOF)
	require.NoError(t, errors.Unwrap(err), "the cause's text must stay out of reach")
}

func TestPlacesOutliveTheValue(t *testing.T) {
	var set Set
	set.AddSensitive("first-password")
	places := set.Places(pod("", `{"env":[{"name":"LEVEL","value":"debug"},{"name":"a.b \"c\"","value":"first-password"}],`+
		`"hosts":[{"name":"first-password"}],"args":["-v","--password=first-password"]}`))
	require.Equal(t, `spec.args[*]`+"\n"+`spec.env[name="a.b \"c\""].value`+"\n"+`spec.hosts[*].name`, places)

	const moved = `{"env":[{"name":"a.b \"c\"","value":"other"},{"name":"LEVEL","value":"info"}]}`
	listed, annotated := pod("", moved), pod("", moved)
	fieldpath.Put(annotated, fieldpath.Path{"metadata", "annotations", PlacesKey}, places)
	ConcealFormer(listed, AtPlaces(listed, places))
	ConcealFormer(annotated, AtPlaces(annotated))
	for _, live := range []map[string]any{listed, annotated} {
		assert.JSONEq(t, `{"env":[{"name":"a.b \"c\"","value":"***"},{"name":"LEVEL","value":"info"}]}`, string(object.Encode((*Set)(nil).Value(live["spec"]))))
	}
}
