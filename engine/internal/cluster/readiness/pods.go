package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

const (
	logLines = 10
	// longestLine is how many characters of a log's line, or of a container's last words, are shown.
	longestLine = 300
)

// trouble is what keeps a pod from being ready.
type trouble struct {
	reason string
	// routine is true for what every pod says while it starts.
	routine bool
	// crash is set if a container has run and failed.
	crash *crash
}

type crash struct {
	log kube.LogOptions
	// lastWords is the container's termination message, which may be a part of its log.
	lastWords string
}

// troubleOf returns a pod's first real trouble, or else a routine one. The reason is empty if there is neither.
func troubleOf(pod object.JSON) trouble {
	var routine string
	for _, container := range containersOf(pod) {
		found := containerTrouble(container)
		if found.reason != "" && !found.routine {
			return found
		}
		routine = cmp.Or(routine, found.reason)
	}
	if reason := pod.Query("status.reason").Str; reason != "" {
		return trouble{reason: strings.TrimSuffix(reason+": "+pod.Query("status.message").Str, ": ")}
	}
	if status, detail := find(pod, "PodScheduled"); status == "False" {
		return trouble{reason: cmp.Or(detail, "not scheduled")}
	}
	if status, detail := find(pod, "Ready"); status == "False" && !strings.HasPrefix(detail, "PodCompleted") {
		routine = cmp.Or(routine, detail)
	}
	return trouble{reason: routine, routine: true}
}

func containerTrouble(container gjson.Result) trouble {
	name, waiting := container.Get("name").Str, container.Get("state.waiting")
	state := waiting.Get("reason").Str
	ended, previous := container.Get("state.terminated"), false
	if !ended.Exists() && !container.Get("ready").Bool() {
		ended, previous = container.Get("lastState.terminated"), true
	}
	switch code := ended.Get("exitCode").Int(); {
	// The message of a back-off only says how long it lasts, and a container that is restarted has failed even with 0.
	case state == "CrashLoopBackOff" && ended.Exists(), state == "" && code != 0:
		reason := fmt.Sprintf("container %s: %s, exit code %d", name, strings.Trim(state+": "+ended.Get("reason").Str, ": "), code)
		return trouble{reason: reason, crash: &crash{kube.LogOptions{Container: name, Previous: previous, Lines: logLines}, ended.Get("message").Str}}
	case state == "":
		return trouble{}
	}
	found := trouble{
		reason:  strings.TrimSuffix(fmt.Sprintf("container %s: %s: %s", name, state, waiting.Get("message").Str), ": "),
		routine: state == "ContainerCreating" || state == "PodInitializing",
	}
	if state == "CrashLoopBackOff" {
		found.crash = &crash{log: kube.LogOptions{Container: name, Previous: true, Lines: logLines}}
	}
	return found
}

// podClues gives each reason once, however many pods share it, and the log of the first pod that has crashed.
func (d *Diagnoser) podClues(ctx context.Context, pods []object.JSON, routineToo bool) (reasons, log []string) {
	var order []string
	names := map[string][]string{}
	crashed := false
	for _, pod := range pods {
		found := troubleOf(pod)
		if found.reason == "" || found.routine && !routineToo {
			continue
		}
		if names[found.reason] == nil {
			order = append(order, found.reason)
		}
		names[found.reason] = append(names[found.reason], pod.Name())
		if found.crash != nil && !crashed {
			crashed, log = true, d.endOfLog(ctx, pod, found.crash)
		}
	}
	for _, reason := range order[:min(len(order), maxClues)] {
		who := "pod " + names[reason][0]
		if others := len(names[reason]) - 1; others > 0 {
			who += fmt.Sprintf(" and %d more", others)
		}
		reasons = append(reasons, who+": "+reason)
	}
	return reasons, log
}

// endOfLog returns the last lines that a container wrote, masked.
func (d *Diagnoser) endOfLog(ctx context.Context, pod object.JSON, c *crash) []string {
	text, err := d.Client.Log(ctx, kube.Target{Resource: kube.Pods, Namespace: pod.Namespace(), Name: pod.Name()}, c.log)
	if err != nil || strings.TrimSpace(text) == "" {
		text = c.lastWords
	}
	return d.maskedLog(ctx, pod, c.log.Container, text, logLines)
}

// secretReferences are the places in a pod's spec that hand a Secret to its containers.
var secretReferences = []string{
	"volumes.#.secret.secretName", "volumes.#.projected.sources.#.secret.name",
	"containers.#.env.#.valueFrom.secretKeyRef.name", "containers.#.envFrom.#.secretRef.name",
	"initContainers.#.env.#.valueFrom.secretKeyRef.name", "initContainers.#.envFrom.#.secretRef.name",
}

// learnSecrets adds the Secrets that a pod reads to the set. It returns the name of one that it cannot read, or "".
func (d *Diagnoser) learnSecrets(ctx context.Context, pod object.JSON, set *secret.Set) (unreadable string) {
	var names []string
	for _, path := range secretReferences {
		for _, name := range pod.Query("spec." + path + `|@flatten:{"deep":true}`).Array() {
			names = append(names, name.Str)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		found, err := d.Client.Get(ctx, kube.Target{Resource: kube.Secrets, Namespace: pod.Namespace(), Name: name})
		if err != nil {
			return name
		}
		set.AddObject(found.Map())
	}
	return ""
}
