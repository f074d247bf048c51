package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
)

func TestParseStep(t *testing.T) {
	type with = map[string]any
	for text, want := range map[string]engine.Step{
		`x.wasm,a=1,2,b=c=d,e=f\,g=h`:                    {Use: "x.wasm", With: with{"a": "1,2", "b": "c=d", "e": "f,g=h"}},
		`x.wasm,p={"a":1,"b":"c=d"},q=1,q=2`:             {Use: "x.wasm", With: with{"p": `{"a":1,"b":"c=d"}`, "q": []string{"1", "2"}}},
		"x.wasm,protocol=each,sha256=ab":                 {Use: "x.wasm", With: with{}, Protocol: "each", SHA256: "ab"},
		"set-labels,protocol=tcp,select.example.com/a=b": {Use: "set-labels", With: with{"protocol": "tcp", "select.example.com/a": "b"}},
		"drop,select.kind=Job,Pod,select.group=,exclude.labels.a.b/c=d,exclude.labels=e=f": {
			Use: "drop", With: with{},
			Select:  &engine.Selector{Kind: "Job,Pod", Group: "core", Labels: map[string]string{}},
			Exclude: &engine.Selector{Labels: map[string]string{"a.b/c": "d", "e": "f"}},
		},
	} {
		step, err := parseStep(text)
		require.NoError(t, err)
		require.Equal(t, want, step, text)
	}
	for _, text := range []string{"", "drop,Job", "drop,select.kinds=Job", "drop,select=Job", "drop,select.name="} {
		_, err := parseStep(text)
		require.Error(t, err, text)
	}
}
