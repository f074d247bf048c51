// This transform labels every object and pulls Docker Hub images from a mirror.
package main

import (
	"strings"

	"github.com/kx-engine/kx/wasm/sdk"
)

func main() { sdk.Run(transform) }

func transform(obj *sdk.Object, config *sdk.Value) error {
	obj.SetLabel("team", config.Get("team").StringOr("platform"))
	for _, container := range obj.Containers() {
		image := container.Get("image")
		if name, ok := strings.CutPrefix(image.String(), "docker.io/"); ok {
			image.Set(config.Get("registry").StringOr("registry.example.com") + "/" + name)
		}
	}
	return nil
}
