package sops

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

// realSOPS has the real program encrypt and decrypt files with a new key.
type realSOPS struct {
	*testing.T
	program, recipient, dir string
}

func newSOPS(t *testing.T) realSOPS {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	program := testenv.Need(t, "sops")
	t.Setenv("SOPS_AGE_KEY", key.String())
	t.Setenv("PATH", filepath.Dir(program))
	return realSOPS{t, program, key.Recipient().String(), t.TempDir()}
}

func (s realSOPS) run(name, text string, args ...string) string {
	s.Helper()
	path := filepath.Join(s.dir, name)
	require.NoError(s, os.WriteFile(path, []byte(text), 0o600))
	output, err := exec.Command(s.program, append(args, path)...).Output()
	require.NoError(s, err)
	return string(output)
}

func (s realSOPS) encrypt(name, text string, flags ...string) string {
	return s.run(name, text, append([]string{"encrypt", "--age", s.recipient}, flags...)...)
}

func TestEachFormatIsReadAsSOPSReadsIt(t *testing.T) {
	s := newSOPS(t)
	for name, c := range map[string]struct {
		text    string
		secrets []string
	}{
		"a.yaml":    {"a: first\n---\nb: [second]\nc_unencrypted: plain\n", []string{"first", "second"}},
		"a.json":    {`{"a": {"b": "first"}}`, []string{"first"}},
		"data.json": {`{"data": "first"}`, []string{"first"}},
		"a.env":     {"A=first\nB_unencrypted=plain\n", []string{"first"}},
		"a.ini":     {"top = first\n[db]\nlong_name = \"\"\"sec\nond\"\"\"\nuser_unencrypted = plain\n", []string{"first", "sec\nond"}},
		"a.pem":     {"any\ntext", []string{"any\ntext"}},
	} {
		sealed := s.encrypt(name, c.text)
		var secrets []string
		opener := &Opener{Sensitive: func(value string) { secrets = append(secrets, value) }}
		got, err := opener.Open(t.Context(), name, []byte(strings.ReplaceAll(sealed, "\n", "\r\n")))
		require.NoError(t, err, name)
		assert.Equal(t, s.run(name, sealed, "decrypt"), string(got), name)
		assert.Equal(t, c.secrets, secrets, name)

		got, err = (&Opener{Never: true, Optional: true}).Open(t.Context(), name, []byte(sealed))
		require.NoError(t, err, name)
		assert.Contains(t, string(got), StandIn, name)
		assert.NotRegexp(t, `ENC\[|sops|AGE`, string(got), name)
	}
}

func secret(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\nstringData: {p: value-" + name + "}\n"
}

func TestJoinedFiles(t *testing.T) {
	s := newSOPS(t)
	seal := func(name, text string) string { return s.encrypt(name, text, "--encrypted-regex", "^stringData$") }
	inJSON := func(name string) string {
		return seal("a.json", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "`+name+`"}, "stringData": {"p": "value-`+name+`"}}`)
	}
	a, bc := seal("a.yaml", secret("a")), seal("b.yaml", secret("b")+"---\n# gone\n---\n"+secret("c"))
	for _, text := range []string{
		secret("a") + "---\n" + bc + "---\n" + secret("d"),
		"---\n" + a + "---\n" + bc + "---\n" + secret("d"),
		inJSON("a") + inJSON("b") + inJSON("c") + inJSON("d"),
	} {
		clear, err := new(Opener).Open(t.Context(), "all", []byte(text))
		require.NoError(t, err)
		objects, findings := manifest.Parse("all", clear)
		require.Empty(t, findings)
		require.Len(t, objects, 4)
		for i, o := range objects {
			assert.Equal(t, "value-"+"abcd"[i:i+1], o.Body().Get("stringData", "p").Text())
		}
		if before, isLast := strings.CutSuffix(text, secret("d")); isLast {
			assert.Equal(t, strings.Count(before, "\n")+1, objects[3].Position().Line)
		}
	}
}

func TestAFailureQuotesNothing(t *testing.T) {
	s := newSOPS(t)
	for name, text := range map[string]string{
		"added.yaml": "added: plum-orchard\n" + s.encrypt("a.yaml", "a: b\n"),
		"broken.env": "plum-orchard\n" + s.encrypt("a.env", "A=b\n"),
		"broken.ini": "plum-orchard\n" + s.encrypt("a.ini", "a = b\n"),
	} {
		_, err := new(Opener).Open(t.Context(), name, []byte(text))
		require.ErrorContains(t, err, "cannot be decrypted", name)
		assert.NotContains(t, err.Error(), "plum", name)
	}
}

func TestLeftovers(t *testing.T) {
	whole := newSOPS(t).encrypt("a.ini", "a = b\n")
	value := embeddedValue.FindString(whole)
	inBase64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, text := range []string{value, "db://me:" + value + "@db", inBase64(value), inBase64("a" + value), inBase64("ab" + value + "c")} {
		assert.Equal(t, []Leftover{{Path: []any{"k", 0}}}, Leftovers(object.Encode(map[string]any{"k": []string{text}})), text)
	}
	assert.Equal(t, []Leftover{{WholeFile: true}}, Leftovers(object.Quote(inBase64(whole))))
	assert.Empty(t, Leftovers(object.Quote("values look like ENC[AES256_GCM,data:...,iv:...,tag:...,type:str] in the file")))

	keys := map[string]any{"a": value, "sops": map[string]any{"mac": value}}
	require.NoError(t, CheckValues(object.Encode(map[string]any{"forAnOperator": keys, "file": whole})))
	require.ErrorContains(t, CheckValues(object.Encode(keys)), "where kx cannot decrypt it")
	require.ErrorContains(t, CheckValues(object.Encode(map[string]any{"file": whole, "url": "x" + value})), `the value of url is encrypted with SOPS, but the "sops" section`)
}
