package readiness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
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
	// nextInquiry is when Troubles may next ask the cluster.
	nextInquiry time.Time
}

type warningEvents struct {
	read func() []object.JSON
	at   time.Time
}

// Clues says why an object is not ready: the reasons that its pods give, the warning events about it, its pods and its
// ReplicaSets, and the end of the log of a container that has failed. Each is a line.
func (d *Diagnoser) Clues(ctx context.Context, live object.JSON) []string {
	return d.diagnose(ctx, live, true)
}

// Troubles is Clues for an object that may simply need more time. It leaves out what every starting pod says, and it
// waits for its turn, so as not to crowd out the run's own requests.
func (d *Diagnoser) Troubles(ctx context.Context, live object.JSON) []string {
	d.mu.Lock()
	pause := max(time.Until(d.nextInquiry), 0)
	d.nextInquiry = time.Now().Add(pause + inquiryPause)
	d.mu.Unlock()
	select {
	case <-time.After(pause):
		return d.diagnose(ctx, live, false)
	case <-ctx.Done():
		return nil
	}
}

func (d *Diagnoser) diagnose(ctx context.Context, live object.JSON, routineToo bool) []string {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	var clues []string
	if status, detail := find(live, "ReplicaFailure"); status == "True" {
		clues = append(clues, "its pods cannot be created: "+detail)
	}
	pods := d.podsOf(ctx, live)
	reasons, log := d.podClues(ctx, pods, routineToo)
	events := eventClues(d.warningsIn(ctx, cmp.Or(live.Namespace(), "default")), live, pods)
	return slices.Concat(clues, reasons, events, log)
}

// podsOf returns the pods that an object selects and that are not on their way out, the newest first.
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
	pods = slices.DeleteFunc(pods, object.JSON.Terminating)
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

// eventClues gives each warning once, however many pods it is about.
func eventClues(warnings []object.JSON, live object.JSON, pods []object.JSON) (clues []string) {
	kind := live.Query("kind").Str
	uids := map[string]string{kind + "/" + live.Name(): live.UID()}
	for _, pod := range pods {
		// What a pod has got over is no longer a reason.
		if status, _ := find(pod, "Ready"); status != "True" {
			uids["Pod/"+pod.Name()] = pod.UID()
		}
	}
	said := map[string]bool{}
	for _, event := range warnings {
		subject := event.Query("involvedObject")
		about := subject.Get("kind").Str + "/" + subject.Get("name").Str
		uid, involved := uids[about]
		// An event outlives its object, and a later one may have the same name.
		involved = involved && cmp.Or(subject.Get("uid").Str, uid) == uid
		hash, isChild := strings.CutPrefix(about, "ReplicaSet/"+live.Name()+"-")
		text := event.Query("reason").Str + ": " + event.Query("message").Str
		if (involved || kind == "Deployment" && isChild && !strings.Contains(hash, "-")) && !said[text] && len(clues) < maxClues {
			said[text] = true
			clues = append(clues, fmt.Sprintf("event on %s: %s", about, text))
		}
	}
	return clues
}

func containersOf(pod object.JSON) []gjson.Result {
	return slices.Concat(pod.Query("status.initContainerStatuses").Array(), pod.Query("status.containerStatuses").Array())
}
