package secret

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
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

func TestMaskingLeavesNamesAlone(t *testing.T) {
	var set Set
	set.AddObject(map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{
		"username": "postgres", "password": "keycloak", "token": "s3cr3t-t0ken",
	}})
	for text, want := range map[string]string{
		"bitnami/postgresql:16":             "bitnami/postgresql:16",
		"postgres:16":                       "postgres:16",
		"postgres":                          Mask,
		"quay.io/keycloak/keycloak-op:26":   "quay.io/keycloak/keycloak-op:26",
		"postgres://app:keycloak@db":        "postgres://app:***@db",
		"--header=Bearers3cr3t-t0kenSuffix": "--header=Bearer***Suffix",
	} {
		assert.Equal(t, want, set.Text(text))
	}
}

func TestSensitiveValuesAreMaskedWhereverTheyLand(t *testing.T) {
	var set Set
	set.AddValue("only-in-a-secret")
	for _, value := range []string{"hunter", "48151623", "p@ss w/rd"} {
		set.AddSensitive(value)
	}
	encoded := base64.StdEncoding.EncodeToString([]byte("user: a\npassword: hunter\n"))
	given := map[string]any{"joined": "my-hunter2", "number": int64(48151623), "url": "?p=p%40ss+w%2Frd", "file": encoded, "other": int64(1)}
	want := map[string]any{"joined": "my-***2", "number": Mask, "url": "?p=***", "file": Mask, "other": int64(1)}
	assert.Equal(t, want, set.Copy().Value(given))
	assert.False(t, set.Sensitive().Contains("only-in-a-secret"))
}
