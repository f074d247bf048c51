package main

import (
	"encoding/json"

	"github.com/kx-engine/kx/wasm/sdk"
)

func main() { sdk.Run(transform) }

func transform(obj *sdk.Object, config *sdk.Value) error {
	switch obj.Name() {
	case "edit":
		obj.SetLabel("example.com/edited", "yes")
		obj.Get("data", "old").Delete()
	case "drop":
		obj.Drop()
	case "add":
		obj.Add(json.RawMessage(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "added"}}`))
	case "config":
		obj.Get("data", "greeting").Set(config.Get("greeting").String())
	case "warning":
		obj.Get("data", "key").Warn("looks odd")
	case "error":
		obj.Get("data", "key").Error("is wrong")
	}
	return nil
}
