package readiness

import (
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Setback identifies the failure that an object reports, if a later change can mend it, and is otherwise empty.
// Controllers leave such a failure standing for a while after that change, so compare it with the one from before.
func (d *Diagnoser) Setback(live object.JSON) string {
	for _, condition := range live.Query("status.conditions").Array() {
		if condition.Get("reason").Str == "ProgressDeadlineExceeded" || condition.Get("type").Str == "Stalled" && condition.Get("status").Str == "True" {
			return condition.Raw
		}
	}
	// Without a generation nothing counts as outdated, so the failure of the last spec shows too.
	live = live.Delete("metadata", "generation")
	group, kind := groupAndKind(live)
	var verdict Verdict
	if !kinds.BuiltinGroup(group) {
		verdict = custom(live, func() statusSchema { return statusSchema{} })
	}
	if own, exists := d.Rules.For(group, kind); exists {
		verdict = byUsersRule(live, own, verdict)
	}
	if verdict.State != Failed {
		return ""
	}
	return verdict.Message
}
