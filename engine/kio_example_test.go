package engine_test

import (
	"context"
	"log"
	"os"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/replicacount"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"

	"github.com/kx-engine/kx/engine"
)

const webDeployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web # the shop's front
spec:
  replicas: 1
`

// Any kio.Filter is a step. This one is kustomize's own.
func ExampleStep_filter() {
	scale := replicacount.Filter{Replica: types.Replica{Name: "web", Count: 3}, FieldSpec: types.FieldSpec{Path: "spec/replicas"}}
	rendered, err := engine.Render(context.Background(), engine.Input{
		Files: []string{"-"}, Stdin: strings.NewReader(webDeployment),
		Transforms: []engine.Step{{Filter: scale, Select: &engine.Selector{Kind: "Deployment"}}},
	})
	if err == nil {
		err = rendered.WriteYAML(os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// apiVersion: apps/v1
	// kind: Deployment
	// metadata:
	//   name: web # the shop's front
	// spec:
	//   replicas: 3
}

func ExampleAsFilter() {
	steps := engine.Input{Transforms: []engine.Step{{Use: "set-labels", With: map[string]any{"team": "shop"}}}}
	err := kio.Pipeline{
		Inputs:  []kio.Reader{&kio.ByteReader{Reader: strings.NewReader(webDeployment)}},
		Filters: []kio.Filter{engine.AsFilter(context.Background(), steps)},
		Outputs: []kio.Writer{kio.ByteWriter{Writer: os.Stdout}},
	}.Execute()
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// apiVersion: apps/v1
	// kind: Deployment
	// metadata:
	//   name: web # the shop's front
	//   labels:
	//     team: shop
	// spec:
	//   replicas: 1
}
