// This is an ordinary KRM function, written with kyaml's framework and knowing nothing of kx. It annotates every object
// with its owner.
package main

import (
	"fmt"
	"os"

	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func main() {
	if err := framework.Execute(framework.ResourceListProcessorFunc(process), nil); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func process(list *framework.ResourceList) error {
	owner := list.FunctionConfig.GetDataMap()["owner"]
	if owner == "" {
		list.Results = framework.Results{{Severity: framework.Error, Message: "set owner"}}
		return list.Results
	}
	for _, item := range list.Items {
		if err := item.PipeE(yaml.SetAnnotation("example.com/owner", owner)); err != nil {
			return err
		}
	}
	return nil
}
