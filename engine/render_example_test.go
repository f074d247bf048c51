package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/kx-engine/kx/engine"
)

func ExampleRender() {
	double := func(_ context.Context, objects []map[string]any) ([]map[string]any, error) {
		for _, obj := range objects {
			spec := obj["spec"].(map[string]any)
			spec["replicas"] = spec["replicas"].(int64) * 2
		}
		return objects, nil
	}
	rendered, err := engine.Render(context.Background(), engine.Input{
		Files: []string{"-"},
		Stdin: strings.NewReader("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: 2 # per zone\n"),
		Transforms: []engine.Step{
			{Use: "set-labels", With: map[string]any{"team": "shop"}},
			{Name: "double", Func: double, Select: &engine.Selector{Kind: "Deployment"}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := rendered.WriteYAML(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// apiVersion: apps/v1
	// kind: Deployment
	// metadata: {name: web, labels: {team: shop}}
	// spec:
	//   replicas: 4 # per zone
}

func ExampleObject() {
	rendered, err := engine.Render(context.Background(), engine.Input{
		Files: []string{"-"}, Stdin: strings.NewReader("---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}} # ours\n"),
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, obj := range rendered.Objects {
		fmt.Printf("%s at %s\n%s\n%s", obj.Ref(), obj.Source(), obj.JSON(), obj.YAML())
	}
	// Output:
	// Namespace shop at <stdin>:2
	// {"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop"}}
	// {apiVersion: v1, kind: Namespace, metadata: {name: shop}} # ours
}

func ExampleFindings() {
	_, err := engine.Render(context.Background(), engine.Input{Files: []string{"-"}, Stdin: strings.NewReader("---\napiVersion: v1\n")})
	if findings, ok := errors.AsType[engine.Findings](err); ok {
		fmt.Println(findings[0].Rule, findings[0].File, findings[0].Line)
	}
	// Output: missing-kind <stdin> 2
}
