package secret

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestText(t *testing.T) {
	var set Set
	set.AddObject(map[string]any{
		"apiVersion": "v1", "kind": "Secret",
		"data": map[string]any{"encoded": "Y29ycmVjdCBob3JzZQ==", "broken": "not base64!"},
		"stringData": map[string]any{
			"one": "1", "word": "admin", "pin": int64(8642), "flag": "true", "empty": "", "overlap": "horse battery",
			"file": "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\n", "quote": `pa"ss<word`,
		},
		"metadata": map[string]any{"annotations": map[string]any{"last-applied": `{"stringData":{"old":"former-value"}}`}},
	})
	set.AddObject(map[string]any{"apiVersion": "example.com/v1", "kind": "Secret", "data": map[string]any{"k": "public-value"}})
	for text, want := range map[string]string{
		"xcorrect horsex and Y29ycmVjdCBob3JzZQ==": "x***x and ***",
		"correct horse battery":                    "***",
		"not base64! former-value public-value":    "*** *** public-value",
		`"pa\"ss<word" "pa\"ss\u003cword"`:         `"***" "***"`,
		"bad line: MIIEvQIBADANBgkq":               "bad line: ***",
		"user admin, YWRtaW4=, pin=8642.":          "user ***, ***, pin=***.",
		"cluster-admin administers 18642":          "cluster-admin administers 18642",
		"1 of 11 at line 1 in v1 is true":          "1 of 11 at line 1 in v1 is true",
		`invalid value "1" or 'true'`:              `invalid value "***" or '***'`,
		"1":                                        "***",
		`""`:                                       `""`,
	} {
		require.Equal(t, want, set.Text(text))
		require.Equal(t, want != text, set.Contains(text))
	}
	require.Equal(t, "admin", (*Set)(nil).Text("admin"))
}
