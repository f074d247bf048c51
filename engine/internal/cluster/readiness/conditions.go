package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// The types of conditions that speak for the whole object. Others, such as DatabaseReady, speak for a part.
var (
	// healthConditions say that the object works.
	healthConditions = []string{"Available", "Programmed", "Healthy", "Established"}
	// completionConditions say that a task has ended well.
	completionConditions = []string{"Succeeded", "Successful", "Complete", "Completed"}
	// acceptanceConditions say that the controller has taken the spec in, which is not yet to say that it works.
	acceptanceConditions = []string{"Accepted", "Admitted", "Installed", "Reconciled", "ResolvedRefs", "Synced", "Valid"}
	// finalConditions say that the controller has given up until the spec changes.
	finalConditions = []string{"Stalled", "InvalidSpec"}
)

// statusCondition is one entry of a list of conditions.
type statusCondition struct {
	name, reason string
	// detail is the reason and the message.
	detail string
	// A condition that is neither true nor unknown is false, even if it has a word of its own for that.
	isTrue, isUnknown, outdated bool
	since                       time.Time
}

// conditionsIn returns the latest condition of each type. isLog is true if a type occurs twice, which shows that the
// controller appends to the list and never withdraws an entry.
func (r *statusReader) conditionsIn(list gjson.Result) (conditions []statusCondition, isLog bool) {
	for _, entry := range list.Array() {
		status := entry.Get("status").String()
		c := statusCondition{
			name: entry.Get("type").Str, reason: entry.Get("reason").Str, since: entry.Get("lastTransitionTime").Time(),
			detail:   strings.Trim(entry.Get("reason").Str+": "+entry.Get("message").Str, ": "),
			isTrue:   strings.EqualFold(status, "True"),
			outdated: r.outdated(entry), isUnknown: status == "" || strings.EqualFold(status, "Unknown"),
		}
		// Some controllers list an error by its type alone.
		if !entry.Get("status").Exists() && meaningOf(c.name) == meansBad {
			c.isTrue, c.isUnknown = true, false
		}
		switch earlier := slices.IndexFunc(conditions, func(other statusCondition) bool { return other.name == c.name }); {
		case c.name == "":
		case earlier < 0:
			conditions = append(conditions, c)
		case c.since.Before(conditions[earlier].since):
			isLog = true
		default:
			conditions[earlier], isLog = c, true
		}
	}
	return conditions, isLog
}

func (c statusCondition) is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.name) })
}

func (r *statusReader) readConditions() {
	conditions, isLog := r.conditionsIn(r.status.Get("conditions"))
	var readySince time.Time
	for _, c := range conditions {
		if c.is("Ready") && c.isTrue {
			readySince = c.since
		}
	}
	for _, c := range conditions {
		// A step such as Creating is often left true once the object is ready, and in a log so is an error.
		overtaken := !c.since.IsZero() && c.since.Before(readySince)
		if !overtaken || !isLog && (meaningOf(c.name) != meansBusy || c.is("Reconciling")) {
			r.readCondition(c)
		}
	}
}

func (r *statusReader) readCondition(c statusCondition) {
	switch meaning := meaningOf(c.name); {
	case c.is("Ready"):
		r.readWholeCondition(c, rankReady, rankObjection, rankObjection)
	case c.is(healthConditions...):
		r.readWholeCondition(c, rankApproval, rankObjection, rankShortfall)
	case c.is(completionConditions...):
		r.readWholeCondition(c, rankApproval, rankShortfall, rankShortfall)
	case c.is(acceptanceConditions...):
		r.readWholeCondition(c, rankPartApproval, rankObjection, rankPartObjection)
	case meaning == meansBad:
		r.readTroubleCondition(c)
	case meaning == meansBusy:
		r.readProgressCondition(c)
	case meaning != meansImpaired && meaning != meansSwitchedOff:
		r.readPartCondition(c, meaning)
	}
}

func (c statusCondition) isOutdated() string {
	return fmt.Sprintf("its %s condition describes an earlier generation", c.name)
}

// readWholeCondition reads a condition that is true when the whole object is well.
func (r *statusReader) readWholeCondition(c statusCondition, ifTrue, ifFalse, ifOutdated rank) {
	word := strings.Join(wordsOf(c.name), " ")
	switch {
	case c.outdated:
		r.add(ifOutdated, Pending, c.isOutdated())
	case c.isTrue:
		r.add(ifTrue, Ready, word)
	case meaningOf(c.reason) == meansSwitchedOff && (len(wordsOf(c.reason)) == 1 || hasWord(c.reason, "paused", "suspended")):
		r.add(rankUndecided, Unknown, "not "+word+", since it is switched off", c.detail)
	case c.is("Ready"), c.is(completionConditions...) && c.isUnknown:
		r.add(ifFalse, Pending, "not "+word+" yet", c.detail)
	case c.isUnknown:
		// A CRD may give its objects this by default, with no controller installed.
		r.add(rankUndecided, Unknown, fmt.Sprintf("its %s condition is Unknown", c.name), c.detail)
	case c.is("ResolvedRefs"):
		r.add(ifFalse, Pending, "its references are not resolved", c.detail)
	default:
		r.add(ifFalse, Pending, "not "+word+" yet", c.detail)
	}
}

// readTroubleCondition reads a condition that is true when something is wrong, such as Degraded or NotReady.
func (r *statusReader) readTroubleCondition(c statusCondition) {
	switch {
	case !c.isTrue:
	case c.outdated && c.is(finalConditions...):
		r.add(rankObjection, Pending, c.isOutdated())
	case c.outdated:
		r.add(rankShortfall, Pending, c.isOutdated())
	case c.is(finalConditions...), lastWord(c.name) == "terminal":
		r.add(rankFailure, Failed, "it reports "+c.name, c.detail)
	default:
		r.add(rankObjection, Pending, "it reports "+c.name, c.detail)
	}
}

// readProgressCondition reads a condition that is true while the controller is at work. Where the controller copies a
// Deployment's, it stays true afterwards, with a reason such as NewReplicaSetAvailable.
func (r *statusReader) readProgressCondition(c statusCondition) {
	reason := meaningOf(c.reason)
	switch {
	case c.isTrue && c.is("Reconciling"):
		r.add(rankReconciling, Pending, "it reports "+c.name, c.detail)
	case c.isTrue && reason != meansGood && reason != meansRunning:
		r.add(rankObjection, Pending, "it reports "+c.name, c.detail)
	case c.isTrue || reason != meansBad:
	case c.outdated:
		r.add(rankShortfall, Pending, c.isOutdated())
	case c.reason == "ProgressDeadlineExceeded", lastWord(c.reason) == "aborted":
		r.add(rankFailure, Failed, "it has stopped progressing", c.detail)
	case hasWord(c.reason, "not"): // NotProgressing only repeats the status
	case c.is("Progressing"):
		r.add(rankObjection, Pending, "it has stopped progressing", c.detail)
	default: // such as the renewal of a certificate that is still valid
		r.add(rankAlarm, Pending, fmt.Sprintf("its %s condition is false", c.name), c.detail)
	}
}

// readPartCondition reads a condition such as DatabaseReady, or one whose type kx does not understand.
func (r *statusReader) readPartCondition(c statusCondition, meaning meaning) {
	// An autoscaler that is not Active is merely idle.
	goodIfTrue := meaning == meansGood && !c.is("Active")
	reason := meaningOf(c.reason)
	switch {
	case c.outdated:
		r.add(rankStalePart, Pending, c.isOutdated())
	case c.isTrue && goodIfTrue:
		r.add(rankPartApproval, Ready, "it reports "+c.name)
	case c.isTrue, reason == meansSwitchedOff:
	case c.isUnknown && goodIfTrue:
		r.add(rankDoubt, Unknown, fmt.Sprintf("its %s condition is Unknown", c.name), c.detail)
	case c.isUnknown:
	case goodIfTrue && (hasWord(c.name, "healthy", "ready", "available") || hasWord(c.reason, alarmWords...)):
		r.add(rankPartTrouble, Pending, fmt.Sprintf("its %s condition is false", c.name), c.detail)
	case goodIfTrue, slices.Contains([]string{"failed", "error"}, lastWord(c.reason)):
		r.add(rankPartObjection, Pending, fmt.Sprintf("its %s condition is false", c.name), c.detail)
	default:
		r.add(rankDoubt, Unknown, fmt.Sprintf("its %s condition is false; %s", c.name, howToTeach))
	}
}

// readNestedConditions reads the conditions that a status has for each of a route's parents, a gateway's listeners and
// the like.
func (r *statusReader) readNestedConditions() {
	r.status.ForEach(func(key, value gjson.Result) bool {
		if aboutAnotherTime(key.Str) {
			return true
		}
		for _, entry := range value.Array() { // an object counts as a list of one
			if entry.Get("conditions.0").IsObject() && !r.isLeftOver(entry, value.Array()) {
				r.readNestedEntry(key.Str, entry)
			}
		}
		return true
	})
}

func (r *statusReader) readNestedEntry(field string, entry gjson.Result) {
	nested := &statusReader{object: r.object, status: entry}
	nested.readConditions()
	name := cmp.Or(entry.Get("name").Str, entry.Get("parentRef.name").Str, entry.Get("ancestorRef.name").Str)
	where := strings.TrimSpace("status." + field + " " + name)
	// Another parent may still accept what one refuses, so no entry fails the whole.
	switch verdict := weigh(nested.found); verdict.State {
	case Ready:
		r.add(rankPartApproval, Ready, where, verdict.Message)
	case Unknown:
		r.add(rankDoubt, Unknown, where, verdict.Message)
	default:
		r.add(rankShortfall, Pending, where, verdict.Message)
	}
}

// isLeftOver recognises what a Gateway API controller leaves behind for a parent that the route no longer has: an
// outdated entry that the spec does not name, or whose controller has written a current one since.
func (r *statusReader) isLeftOver(entry gjson.Result, all []gjson.Result) bool {
	parent := entry.Get("parentRef")
	if !parent.Exists() || !r.outdated(entry.Get("conditions.0")) {
		return false
	}
	named := slices.ContainsFunc(r.object.Get("spec.parentRefs").Array(), func(wanted gjson.Result) bool {
		return wanted.Get("name").Str == parent.Get("name").Str
	})
	return !named || slices.ContainsFunc(all, func(other gjson.Result) bool {
		return other.Get("controllerName").Str == entry.Get("controllerName").Str && !r.outdated(other.Get("conditions.0"))
	})
}
