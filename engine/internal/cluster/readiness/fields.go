package readiness

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// phaseNouns end the names of fields that hold a phase, as in currentState or jobManagerStatus.
	phaseNouns = []string{"phase", "state", "status", "health", "compliant"}
	// wholeAdjectives leave such a field about the whole object, where any other word makes it about a part.
	wholeAdjectives = []string{"current", "overall", "printable", "health", "cluster"}
	// finalPhases are those that a controller does not leave by itself. Error is not one: most controllers retry.
	finalPhases = []string{"failed", "aborted"}
	// readyFlags are fields that are true when the whole object is well.
	readyFlags = []string{"ready", "readyToUse", "healthy", "available"}
	// errorFields are empty unless something is wrong.
	errorFields = []string{"error", "errors", "errMsg", "errorMessage", "failureMessage", "failureReason"}
)

// deepestPhase is how many objects down a phase is looked for, as in status.ceph.health.
const deepestPhase = 2

// aboutAnotherTime recognises a field that says how things were or shall be, and not how they are.
func aboutAnotherTime(field string) bool {
	return hasWord(field, "last", "previous", "recent", "history", "deprecated", "desired", "target", "next")
}

// readFields reads the phases, flags and errors that a status has outside its conditions.
func (r *statusReader) readFields() {
	r.readPhases(r.status, "status", 0)
	for _, flag := range readyFlags {
		if value := r.status.Get(flag); value.IsBool() {
			r.readFlag("status."+flag, value.Bool())
		}
	}
	if problem := r.errorText(); problem != "" {
		r.add(rankPartObjection, Pending, "it reports an error", problem)
	}
}

func (r *statusReader) errorText() string {
	for _, field := range errorFields {
		for _, value := range r.status.Get(field).Array() {
			if text := cmp.Or(value.Str, value.Get("message").Str); text != "" {
				return text
			}
		}
	}
	return ""
}

func (r *statusReader) readFlag(path string, value bool) {
	if value {
		r.add(rankApproval, Ready, path+" is true")
	} else {
		r.add(rankShortfall, Pending, path+" is false")
	}
}

func (r *statusReader) readPhases(parent gjson.Result, parentPath string, depth int) {
	parent.ForEach(func(key, value gjson.Result) bool {
		switch path := parentPath + "." + key.Str; {
		case aboutAnotherTime(key.Str), key.Str == "conditions":
		case value.IsObject() && depth < deepestPhase:
			r.readPhases(value, path, depth+1)
		case value.IsArray() && depth == 0:
			for i, entry := range value.Array() {
				if entry.IsObject() {
					r.readPhases(entry, fmt.Sprintf("%s[%d]", path, i), deepestPhase)
				}
			}
		case hasWord(key.Str, "ready", "replicas") && fraction.MatchString(value.Str):
			r.readFraction(path, value.Str)
		case value.Str == "" || !slices.Contains(phaseNouns, lastWord(key.Str)):
		case depth == 0 && r.namesWholePhase(key.Str), path == "status.health.status":
			r.readWholePhase(path, value.Str)
		default:
			r.readPartPhase(path, value.Str)
		}
		return true
	})
}

// namesWholePhase is true for phase, for currentState, and for a Database's databaseStatus.
func (r *statusReader) namesWholePhase(field string) bool {
	words := wordsOf(field)
	allowed := slices.Concat(wholeAdjectives, wordsOf(r.object.Get("kind").Str))
	return !slices.ContainsFunc(words[:len(words)-1], func(word string) bool { return !slices.Contains(allowed, word) })
}

func (r *statusReader) readWholePhase(path, phase string) {
	statement := path + " is " + phase
	detail := cmp.Or(r.status.Get("message").Str, r.errorText(), r.status.Get("reason").Str)
	switch meaning := meaningOf(phase); {
	case slices.Contains(finalPhases, strings.ToLower(phase)):
		r.add(rankFailure, Failed, statement, detail)
	case meaning == meansBad, meaning == meansBusy:
		r.add(rankObjection, Pending, statement, detail)
	case meaning == meansImpaired:
		r.add(rankUndecided, Unknown, statement, detail)
	case meaning == meansGood:
		r.add(rankGoodPhase, Ready, phase)
	case meaning == meansRunning:
		r.add(rankRunning, Ready, phase)
	default:
		r.add(rankDoubt, Unknown, fmt.Sprintf("%s is %q; %s", path, phase, howToTeach))
	}
}

func (r *statusReader) readPartPhase(path, phase string) {
	statement := path + " is " + phase
	switch meaning := meaningOf(phase); {
	case meaning == meansBad && hasWord(phase, alarmWords...):
		r.add(rankAlarm, Pending, statement)
	case meaning == meansBad, meaning == meansBusy:
		r.add(rankHint, Pending, statement)
	case meaning == meansImpaired:
		r.add(rankDoubt, Unknown, statement)
	case meaning == meansGood, meaning == meansRunning:
		r.add(rankPartApproval, Ready, statement)
	}
}

// fraction matches a count such as 2/3.
var fraction = regexp.MustCompile(`^(\d+)/(\d+)$`)

func (r *statusReader) readFraction(path, value string) {
	if ready, wanted, _ := strings.Cut(value, "/"); gjson.Parse(ready).Int() < gjson.Parse(wanted).Int() {
		r.add(rankShortfall, Pending, path+" is "+value)
	} else {
		r.add(rankPartApproval, Ready, path+" is "+value)
	}
}

// readReplicas reads the counts of a kind that copies a Deployment's.
func (r *statusReader) readReplicas() {
	wanted := r.object.Get("spec.replicas")
	if wanted.Type != gjson.Number {
		wanted = r.status.Get("replicas")
	}
	for _, field := range []string{"availableReplicas", "readyReplicas"} {
		ready := r.status.Get(field)
		if wanted.Type != gjson.Number || ready.Type != gjson.Number {
			continue
		}
		count := fmt.Sprintf("%d of %d replicas %s", ready.Int(), wanted.Int(), strings.TrimSuffix(field, "Replicas"))
		switch updated := r.status.Get("updatedReplicas"); {
		case ready.Int() < wanted.Int():
			r.add(rankShortfall, Pending, count)
		case updated.Exists() && updated.Int() < wanted.Int():
			// A partition may keep the old ones for good.
			r.add(rankUndecided, Unknown, fmt.Sprintf("%s, %d updated", count, updated.Int()))
		default:
			r.add(rankPartApproval, Ready, count)
		}
	}
}
