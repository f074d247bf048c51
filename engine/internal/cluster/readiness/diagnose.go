package readiness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

const (
	// maxClues bounds the pods, and the events, that are shown for one object.
	maxClues = 5
	// readPatience bounds a diagnosis. It is a courtesy, so what cannot be read in time is left out.
	readPatience = 5 * time.Second
	// warningsFreshFor is how long one reading of a namespace's warning events serves all its objects.
	warningsFreshFor = time.Second
	// inquiryPause spaces out the diagnoses of a run that is still going, however many objects it waits for.
	inquiryPause = 100 * time.Millisecond
)

// Diagnoser finds out why objects are not ready. It is safe for concurrent use.
type Diagnoser struct {
	Client *kube.Client
	// Secrets are masked in what pods say, along with the Secrets that those pods read.
	Secrets *secret.Set
	// Rules are the user's own, which come before kx's.
	Rules rule.Set

	schemas schemaCache

	mu       sync.Mutex
	warnings map[string]warningEvents
	// nextInquiry is when Inquire may next ask the cluster.
	nextInquiry time.Time
}

type warningEvents struct {
	read func() []object.JSON
	at   time.Time
}

// Diagnosis says why an object is not ready, from what kx finds around it.
type Diagnosis struct {
	// Clues has a line for each reason that its pods give, each warning event about it, its pods and its ReplicaSets, and
	// each line at the end of the log of a container that has failed.
	Clues []string
	// Cures say what a person can do about clues that time alone is unlikely to mend.
	Cures []string
	// DeadEnd, if set, says why no wait can end well.
	DeadEnd string
	// Blocker, if set, is a pod that holds up its StatefulSet's rollout.
	Blocker *Blocker

	// refusals identifies how often the server has refused the object's pods so far. It is nil if no events were read.
	refusals map[string]bool
}

// Lines returns the clues, and then the cures.
func (d Diagnosis) Lines() []string {
	lines := slices.Clone(d.Clues)
	for _, cure := range d.Cures {
		lines = append(lines, "to fix: "+cure)
	}
	return lines
}

// Diagnose finds out why an object is not ready.
func (d *Diagnoser) Diagnose(ctx context.Context, live object.JSON) Diagnosis {
	return d.diagnose(ctx, live, Diagnosis{}, true)
}

// Inquire is Diagnose for an object that may simply need more time. It leaves out what every starting pod says, and it
// waits for its turn, so as not to crowd out the run's own requests. earlier is the last result in the same wait.
func (d *Diagnoser) Inquire(ctx context.Context, live object.JSON, earlier Diagnosis) Diagnosis {
	d.mu.Lock()
	pause := max(time.Until(d.nextInquiry), 0)
	d.nextInquiry = time.Now().Add(pause + inquiryPause)
	d.mu.Unlock()
	select {
	case <-time.After(pause):
		return d.diagnose(ctx, live, earlier, false)
	case <-ctx.Done():
		return Diagnosis{}
	}
}

func (d *Diagnoser) diagnose(ctx context.Context, live object.JSON, earlier Diagnosis, routineToo bool) Diagnosis {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	allPods := d.podsOf(ctx, live)
	pods := slices.DeleteFunc(slices.Clone(allPods), object.JSON.Terminating)
	warnings := warningsAbout(d.warningsIn(ctx, cmp.Or(live.Namespace(), "default")), live, pods)

	var causes []string
	if status, detail := find(live, "ReplicaFailure"); status == "True" {
		causes = append(causes, "its pods cannot be created: "+detail)
	}
	reasons, log := d.podClues(ctx, pods, routineToo)
	causes = slices.Concat(causes, reasons, eventClues(warnings))

	// A log is the program's own text, so no cure is drawn from it.
	found := Diagnosis{Clues: slices.Concat(causes, log), Cures: curesFor(causes), Blocker: blockerOf(live, allPods, time.Now())}
	if found.Blocker != nil {
		found.Clues, found.Cures = append(found.Clues, found.Blocker.String()), []string{found.Blocker.Cure()}
	}
	found.noteUnstartable(live, pods)
	found.noteRefusals(live, warnings, earlier)
	d.noteClaim(ctx, &found, live)
	if routineToo {
		found.noteMissingController(live, warnings)
		found.noteFinalizers(live)
	}
	return found
}

// podsOf returns the pods that an object selects, the newest first.
func (d *Diagnoser) podsOf(ctx context.Context, live object.JSON) []object.JSON {
	if live.Query("kind").Str == "Pod" && live.Query("apiVersion").Str == "v1" {
		return []object.JSON{live}
	}
	var selector metav1.LabelSelector
	var target any = &selector
	if live.Query("kind").Str == "ReplicationController" {
		target = &selector.MatchLabels
	}
	if live.Namespace() == "" || json.Unmarshal([]byte(live.Query("spec.selector").Raw), target) != nil {
		return nil
	}
	matcher, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil || matcher.Empty() {
		return nil
	}
	pods, _ := d.Client.List(ctx, kube.Target{Resource: kube.Pods, Namespace: live.Namespace()}, kube.ListOptions{Labels: matcher.String()})
	slices.SortStableFunc(pods, func(a, b object.JSON) int {
		return strings.Compare(b.Query("metadata.creationTimestamp").Str, a.Query("metadata.creationTimestamp").Str)
	})
	return pods
}

// warningsIn returns a namespace's warning events, the latest first.
func (d *Diagnoser) warningsIn(ctx context.Context, namespace string) []object.JSON {
	d.mu.Lock()
	events := d.warnings[namespace]
	if time.Since(events.at) > warningsFreshFor {
		events = warningEvents{at: time.Now(), read: sync.OnceValue(func() []object.JSON {
			found, _ := d.Client.List(ctx, kube.Target{Resource: kube.Events, Namespace: namespace}, kube.ListOptions{Fields: "type=Warning"})
			slices.SortStableFunc(found, func(a, b object.JSON) int { return strings.Compare(lastSeen(b), lastSeen(a)) })
			return found
		})}
		if d.warnings == nil {
			d.warnings = map[string]warningEvents{}
		}
		d.warnings[namespace] = events
	}
	d.mu.Unlock()
	return events.read()
}

func lastSeen(event object.JSON) string {
	return cmp.Or(event.Query("series.lastObservedTime").Str, event.Query("lastTimestamp").Str, event.Query("eventTime").Str)
}

// warningsAbout picks the events about an object, its ReplicaSets, and those of its pods that are not ready.
func warningsAbout(warnings []object.JSON, live object.JSON, pods []object.JSON) (picked []object.JSON) {
	kind := live.Query("kind").Str
	uids := map[string]string{kind + "/" + live.Name(): live.UID()}
	for _, pod := range pods {
		// What a pod has got over is no longer a reason.
		if !podIsReady(pod) {
			uids["Pod/"+pod.Name()] = pod.UID()
		}
	}
	for _, event := range warnings {
		uid, involved := uids[subjectOf(event)]
		// An event outlives its object, and a later one may have the same name.
		involved = involved && cmp.Or(event.Query("involvedObject.uid").Str, uid) == uid
		hash, isChild := strings.CutPrefix(subjectOf(event), "ReplicaSet/"+live.Name()+"-")
		if involved || kind == "Deployment" && isChild && !strings.Contains(hash, "-") {
			picked = append(picked, event)
		}
	}
	return picked
}

func subjectOf(event object.JSON) string {
	return event.Query("involvedObject.kind").Str + "/" + event.Query("involvedObject.name").Str
}

// eventClues gives each warning once, however many pods it is about.
func eventClues(warnings []object.JSON) (clues []string) {
	said := map[string]bool{}
	for _, event := range warnings {
		text := event.Query("reason").Str + ": " + event.Query("message").Str
		// Each try to create a pod draws a new name.
		gist := refusedPodName.ReplaceAllString(text, "")
		if !said[gist] && len(clues) < maxClues {
			said[gist] = true
			clues = append(clues, fmt.Sprintf("event on %s: %s", subjectOf(event), text))
		}
	}
	return clues
}

var refusedPodName = regexp.MustCompile(`(?i)pods? "[^"]*"|\(combined from similar events\): `)

func podIsReady(pod object.JSON) bool {
	status, _ := find(pod, "Ready")
	return status == "True"
}

func containersOf(pod object.JSON) []gjson.Result {
	return slices.Concat(pod.Query("status.initContainerStatuses").Array(), pod.Query("status.containerStatuses").Array())
}
