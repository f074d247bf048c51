package risk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// newPrivileges finds the ways out of a container that a workload gains, and a Namespace that starts to allow them.
func newPrivileges(c change) []string {
	if c.Action == plan.Delete {
		return nil
	}
	if c.IsNamespace() {
		return relaxedPodSecurity(c)
	}
	path := strings.Join(kinds.PodSpecPath(c.Group, c.Ref.Kind), ".")
	if path == "" || !c.touches(path) {
		return nil
	}
	podSpec := func(workload object.JSON) object.JSON { return object.JSON(workload.Query(path).Raw) }
	has := privilegesOf(podSpec(c.after()))
	if len(has) == 0 {
		return nil
	}
	had := privilegesOf(podSpec(c.before()))
	for _, privilege := range had {
		had = append(had, privilege+readOnly)
	}
	if gained := without(has, had); len(gained) > 0 {
		return []string{"gains " + commas(gained)}
	}
	return nil
}

const readOnly = " (read-only)"

func privilegesOf(pod object.JSON) (found []string) {
	containers := slices.Concat(pod.Get("initContainers").List(), pod.Get("containers").List())
	for _, container := range containers {
		if container.Query("securityContext.privileged").Bool() {
			found = append(found, "privileged container "+container.Get("name").Text())
		}
	}
	for _, field := range []string{"hostNetwork", "hostPID", "hostIPC"} {
		if pod.Query(field).Bool() {
			found = append(found, field)
		}
	}
	for _, volume := range pod.Get("volumes").Elements() {
		if path := volume.Get("hostPath", "path").Text(); path != "" {
			if !mountedForWriting(containers, volume.Get("name").Text()) {
				path += readOnly
			}
			found = append(found, "host path "+path)
		}
	}
	found = append(found, unsafeSettings(pod.Get("securityContext"))...)
	for _, container := range containers {
		settings := unsafeSettings(container.Get("securityContext"))
		for _, port := range container.Get("ports").Elements() {
			if number := port.Query("hostPort").Int(); number > 0 && !pod.Query("hostNetwork").Bool() {
				settings = append(settings, fmt.Sprint("host port ", number))
			}
		}
		for _, setting := range settings {
			found = append(found, setting+" in "+container.Get("name").Text())
		}
	}
	return found
}

func mountedForWriting(containers []object.JSON, volume string) bool {
	return slices.ContainsFunc(containers, func(container object.JSON) bool {
		return slices.ContainsFunc(container.Get("volumeMounts").List(), func(mount object.JSON) bool {
			return mount.Get("name").Is(volume) && !mount.Query("readOnly").Bool()
		})
	})
}

// unsafeValues are settings of a pod's or a container's securityContext.
var unsafeValues = []struct{ path, value string }{
	{"runAsUser", "0"},
	{"allowPrivilegeEscalation", "true"},
	{"procMount", "Unmasked"},
	{"seccompProfile.type", "Unconfined"},
	{"appArmorProfile.type", "Unconfined"},
	{"windowsOptions.hostProcess", "true"},
}

func unsafeSettings(securityContext object.JSON) (found []string) {
	for _, capability := range texts(securityContext.Get("capabilities", "add")) {
		found = append(found, "capability "+capability)
	}
	for _, unsafe := range unsafeValues {
		if securityContext.Query(unsafe.path).String() == unsafe.value {
			found = append(found, unsafe.path+"="+unsafe.value)
		}
	}
	return found
}

func relaxedPodSecurity(c change) []string {
	const label = "pod-security.kubernetes.io/enforce"
	strictness := map[string]int{"baseline": 1, "restricted": 2}
	before, after := c.before().Label(label), c.after().Label(label)
	switch {
	case !c.touches(fmt.Sprintf("metadata.labels[%q]", label)):
		return nil
	case before == "" && after == "privileged":
		return []string{"admits privileged pods"}
	case strictness[after] >= strictness[before]:
		return nil
	case after == "":
		return []string{"no longer enforces the Pod Security level " + before}
	}
	return []string{"relaxes Pod Security from " + before + " to " + after}
}

// restart finds the workloads whose controllers will replace their pods.
func restart(c change) []string {
	if !c.is("apps", "Deployment", "StatefulSet", "DaemonSet") || c.Live == nil || c.Action == plan.Delete {
		return nil
	}
	// kx does not send the fields that it leaves to others, such as an autoscaler's replicas.
	setting := func(path string) string {
		if value := c.after().Query(path); value.Exists() || c.touches(path) {
			return value.String()
		}
		return c.Live.Query(path).String()
	}
	switch {
	case c.Live.Query("spec.replicas").Raw == "0" || setting("spec.replicas") == "0":
		return nil
	case c.Action == plan.Replace:
	case !c.touches("spec.template"), setting("spec.paused") == "true", setting("spec.updateStrategy.type") == "OnDelete":
		return nil
	}
	return []string{"restarts its pods"}
}
