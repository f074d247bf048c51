// Command no-host-access is a check that refuses pods which can reach into their node.
//
//	GOOS=wasip1 GOARCH=wasm go build -o no-host-access.wasm .
package main

import "github.com/kx-engine/kx/wasm/sdk"

func main() { sdk.Run(check) }

func check(obj *sdk.Object, _ *sdk.Value) error {
	pod := obj.Get("spec", "template", "spec")
	switch obj.Kind() {
	case "Pod":
		pod = obj.Get("spec")
	case "CronJob":
		pod = obj.Get("spec", "jobTemplate", "spec", "template", "spec")
	}
	for _, field := range []string{"hostNetwork", "hostPID", "hostIPC"} {
		if pod.Get(field).Bool() {
			pod.Get(field).Error("the pod shares a namespace with its node; remove " + field)
		}
	}
	for _, volume := range pod.Get("volumes").Items() {
		if volume.Get("hostPath").Exists() {
			volume.Get("hostPath").Error("the pod mounts a folder of its node; use a claim or an emptyDir")
		}
	}
	for _, container := range obj.Containers() {
		if privileged := container.Get("securityContext", "privileged"); privileged.Bool() {
			privileged.Error("the container is privileged; add only the capabilities that it needs")
		}
	}
	return nil
}
