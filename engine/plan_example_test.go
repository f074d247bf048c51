package engine_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kx-engine/kx/engine"
)

func ExamplePlanOffline() {
	const manifests = `
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
`
	plan, err := engine.PlanOffline(context.Background(), engine.Input{Files: []string{"-"}, Stdin: strings.NewReader(manifests)})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range plan.Changes {
		fmt.Println(change.Action, change.Ref, "checked:", change.Checked)
		for _, field := range change.Diff {
			if field.Unknown {
				fmt.Println(" ", field.Path, "is known after apply")
			}
		}
	}
	// Output:
	// create Namespace shop checked: schema
	// create Service shop/web checked: schema
	//   spec.clusterIP is known after apply
}

func ExampleCluster_Apply() {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := engine.Connect(config, "default")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	plan, err := cluster.Plan(ctx, engine.Input{Name: "mesh", Files: []string{"vendor/"}}, engine.PlanOptions{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := cluster.Apply(ctx, plan, engine.ApplyOptions{OnEvent: func(e engine.Event) { log.Println(e.Type, e.Object) }})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(result.Outcomes), "objects are in place")
}
