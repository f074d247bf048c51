// Command library installs the manifests at a path, with a label added by a step written in Go.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kx-engine/kx/engine"
)

func addTeam(_ context.Context, objects []map[string]any) ([]map[string]any, error) {
	var err error
	for _, object := range objects {
		err = errors.Join(err, unstructured.SetNestedField(object, "platform", "metadata", "labels", "team"))
	}
	return objects, err
}

func main() {
	ctx := context.Background()
	in := engine.Input{Name: "example", Files: os.Args[1:], Transforms: []engine.Step{{Name: "team", Func: addTeam}}}

	fmt.Println(len(must(engine.Render(ctx, in)).Objects), "objects")
	fmt.Println(len(must(engine.Lint(ctx, in, engine.LintOptions{})).Findings), "findings")

	config := must(clientcmd.BuildConfigFromKubeconfigGetter("", clientcmd.NewDefaultClientConfigLoadingRules().Load))
	cluster := must(engine.Connect(config, "default"))
	plan := must(cluster.Plan(ctx, in, engine.PlanOptions{}))
	must(cluster.Apply(ctx, plan, engine.ApplyOptions{
		OnEvent: func(e engine.Event) { fmt.Println(e.Type, e.Object, e.Message) },
	}))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
