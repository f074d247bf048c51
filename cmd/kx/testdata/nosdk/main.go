// This guest uses no SDK. It speaks whichever protocol it is given, and sets every Deployment's replicas to 3.
// With the setting "say" it writes that instead: as each reply, or as its whole output.
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

func main() {
	var first struct {
		Config         map[string]string
		FunctionConfig struct{ Data map[string]string }
		Items          []map[string]any
	}
	input := json.NewDecoder(os.Stdin)
	if err := input.Decode(&first); err != nil {
		panic(err)
	}
	if first.Config != nil {
		each(input, first.Config)
	} else {
		krm(first.Items, first.FunctionConfig.Data)
	}
}

func each(input *json.Decoder, config map[string]string) {
	for input.More() {
		var object map[string]any
		if err := input.Decode(&object); err != nil {
			panic(err)
		}
		if reply, ok := config["say"]; ok {
			fmt.Println(reply)
		} else if object["kind"] == "Deployment" {
			fmt.Println(`{"patch": [{"op": "add", "path": "/spec/replicas", "value": 3}]}`)
		} else {
			fmt.Println("{}")
		}
	}
}

func krm(items []map[string]any, config map[string]string) {
	if output, ok := config["say"]; ok {
		fmt.Print(output)
		return
	}
	for _, object := range items {
		if object["kind"] == "Deployment" {
			object["spec"].(map[string]any)["replicas"] = 3
		}
	}
	list := map[string]any{"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items}
	if err := json.NewEncoder(os.Stdout).Encode(list); err != nil {
		panic(err)
	}
}
