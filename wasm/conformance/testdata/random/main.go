// Command random fills a field from the source of chance that its settings name.
package main

import (
	"crypto/rand"

	"github.com/kx-engine/kx/wasm/sdk"
)

func main() { sdk.Run(transform) }

func transform(obj *sdk.Object, config *sdk.Value) error {
	switch config.Get("from").String() {
	case "crypto":
		obj.Get("x").Set(rand.Text())
	case "kx":
		obj.Get("x").Set(obj.Random("a", 20))
	case "map order":
		for key := range map[string]bool{"a": true, "b": true, "c": true} {
			obj.Get("x").Set(key)
		}
	}
	return nil
}
