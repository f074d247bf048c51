package engine_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/kx-engine/kx/engine"
)

func ExampleLint() {
	const manifest = `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: nginx:1.27
      imagePulPolicy: Always
`
	input := engine.Input{Files: []string{"-"}, Stdin: strings.NewReader(manifest)}
	result, err := engine.Lint(context.Background(), input, engine.LintOptions{KubeVersion: "1.34"})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range result.Findings {
		fmt.Printf("line %d, %s: %s\n", f.Line, f.Rule, f.Message)
	}
	// Output:
	// line 9, unknown-field: unknown field "imagePulPolicy"; did you mean imagePullPolicy?
}
