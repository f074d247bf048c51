package readiness

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/object"
)

// rank orders what a status says, the weightiest first. A status often contradicts itself, and the first rank decides.
type rank int

const (
	// rankReconciling: the controller says that it is still at work, so even a failure is not its last word.
	rankReconciling rank = iota
	rankFailure
	// rankObjection: the object as a whole is not well. Nothing overrules that.
	rankObjection
	// rankReady: the condition Ready is true. Controllers sum up everything below in it.
	rankReady
	// rankShortfall: something that was asked for is not there, such as a replica or a route's parent.
	rankShortfall
	// rankUndecided: the controller cannot tell, or reports a flaw that may never go away.
	rankUndecided
	// rankApproval: a condition or a flag says that the whole object is well, in other words than Ready.
	rankApproval
	// rankPartTrouble: a part is not healthy, and no condition sums up whether that matters.
	rankPartTrouble
	// rankGoodPhase: the phase is good. A phase often says only that the controller has made what it had to.
	rankGoodPhase
	// rankPartObjection: a step has not been taken, which may be an optional one.
	rankPartObjection
	rankRunning
	// rankAlarm: a field that may be about a side matter reports a failure. See weigh.
	rankAlarm
	// rankHint: such a field does not look well.
	rankHint
	// rankDoubt: the status has something that kx does not understand.
	rankDoubt
	// rankPartApproval: one part or step is well.
	rankPartApproval
	// rankStalePart: a condition of one part describes an earlier spec. Some are written only once.
	rankStalePart
)

// evidence is one thing that a status says, and the verdict that it gives if nothing weightier is there.
type evidence struct {
	rank rank
	Verdict
}

const howToTeach = "a health rule or kx/wait-for tells kx what to wait for"

var nothingUnderstood = Verdict{Unknown, "its status says nothing that kx understands; " + howToTeach}

// weigh returns the verdict of the weightiest evidence.
func weigh(all []evidence) Verdict {
	if len(all) == 0 {
		return nothingUnderstood
	}
	slices.SortStableFunc(all, func(a, b evidence) int { return cmp.Compare(a.rank, b.rank) })
	// An unknown verdict ends a wait, so a reason to go on waiting comes before it.
	if i := slices.IndexFunc(all, func(e evidence) bool { return e.State == Pending }); i >= 0 && all[0].State == Unknown {
		return all[i].Verdict
	}
	// The controller is content, so no wait would end. But kx does not vouch for an object with a failure in its status.
	if i := slices.IndexFunc(all, func(e evidence) bool { return e.rank == rankAlarm }); i >= 0 && all[0].State == Ready {
		return Verdict{Unknown, "it looks ready, but " + all[i].Message}
	}
	return all[0].Verdict
}

// statusReader gathers the evidence in the status of one custom resource.
type statusReader struct {
	object, status gjson.Result
	found          []evidence
}

func (r *statusReader) add(rank rank, state State, message ...string) {
	message = slices.DeleteFunc(message, func(part string) bool { return part == "" })
	r.found = append(r.found, evidence{rank, Verdict{state, strings.Join(message, ": ")}})
}

// outdated reports whether a status or a condition says that it describes an earlier spec than the object's.
func (r *statusReader) outdated(statusOrCondition gjson.Result) bool {
	// Some controllers write the number as a string. Others write a hash there, which says nothing.
	observed, err := strconv.ParseInt(statusOrCondition.Get("observedGeneration").String(), 10, 64)
	generation := r.object.Get("metadata.generation")
	return err == nil && generation.Exists() && observed < generation.Int()
}

func newStatusReader(live object.JSON) *statusReader {
	return &statusReader{object: gjson.ParseBytes(live), status: live.Query("status")}
}

// readGeneration takes a current observedGeneration as approval, unless the kind has a better way to say so, and has
// not used it yet.
func (r *statusReader) readGeneration(schema statusSchema) {
	if r.status.Get("observedGeneration").Exists() && (!schema.declaresHealth || r.status.Get("conditions.0").Exists()) {
		r.add(rankPartApproval, Ready, "its controller has seen this generation")
	}
}

// byGeneralRules judges a custom resource by the conventions that operators share.
func byGeneralRules(live object.JSON, schema func() statusSchema) Verdict {
	r := newStatusReader(live)
	r.readConditions()
	r.readNestedConditions()
	r.readFields()
	r.readReplicas()
	// A CRD can be large, so it is read only if the status does not speak for itself.
	if !slices.ContainsFunc(r.found, func(e evidence) bool { return e.rank <= rankReady }) {
		r.readColumns(schema().columns)
		r.readGeneration(schema())
	}
	return weigh(r.found)
}
