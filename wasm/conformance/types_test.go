package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/scaffold"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
                odd "key": {type: string, enum: [a, 'b"']}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1, odd "key": 'b"', free: {any: [thing]}}}
`

// TestTypeCheckers starts a project as kx new does, and gives each checker real manifests and two misspelt fields.
// KX_TYPES_INPUT names more manifests to try.
func TestTypeCheckers(t *testing.T) {
	input := t.TempDir()
	files{"widgets.yaml": widgets}.write(t, input)
	in := engine.Input{Files: []string{input, filepath.Join(testenv.Root(t), "examples", "demo", "manifests")}}
	in.Files = append(in.Files, filepath.SplitList(os.Getenv("KX_TYPES_INPUT"))...)
	types, err := engine.Types(t.Context(), in)
	require.NoError(t, err)
	rendered, err := engine.Render(t.Context(), in)
	require.NoError(t, err)

	for name, c := range map[string]struct {
		tool, extension, head, statement, wrong string
		command                                 []string
	}{
		"typescript": {
			"npm", ".ts", "import type { Resource } from 'k8s';\n", "export const o%d: Resource = %s;\n",
			"export function f(o: Resource) {\n  if (o.kind === 'Deployment') o.spec.replica = o.spec.replicas;\n  if (o.kind === 'Widget') o.spec.sise = o.spec.size;\n}\n",
			[]string{"npm", "exec", "--yes", "--package=typescript@5.9.3", "--", "tsc"},
		},
		"python": {
			"mypy", ".py", "from k8s import Resource\nfrom typing import Final\ntrue: Final = True\nfalse: Final = False\nnull: Final = None\n", "o%d: Resource = %s\n",
			"def f(o: Resource) -> None:\n  if o['kind'] == 'Deployment': o['spec']['replica'] = o['spec']['replicas']\n  if o['kind'] == 'Widget': o['spec']['sise'] = o['spec']['size']\n",
			[]string{"mypy", "--strict", "."},
		},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, c.tool)
			dir := t.TempDir()
			language, _ := scaffold.Find(name)
			require.NoError(t, language.Write(dir, scaffold.Types{TypeScript: types.TypeScript, Python: types.Python}))
			real := c.head
			for i, o := range rendered.Objects {
				real += fmt.Sprintf(c.statement, i, o.JSON())
			}
			files{"real" + c.extension: real, "wrong" + c.extension: c.head + c.wrong}.write(t, dir)
			command := exec.Command(c.command[0], c.command[1:]...)
			command.Dir = dir
			output, _ := command.CombinedOutput()
			var complaints []string
			for line := range strings.Lines(string(output)) {
				if strings.Contains(line, ": error") {
					complaints = append(complaints, line[:min(len(line), 300)])
				}
			}
			t.Logf("%d objects", len(rendered.Objects))
			require.Len(t, complaints, 2, "%.2000s", output)
			assert.Regexp(t, `^wrong.*replica\b`, complaints[0])
			assert.Regexp(t, `^wrong.*sise`, complaints[1])
		})
	}
}
