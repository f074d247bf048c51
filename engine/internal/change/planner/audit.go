package planner

import (
	"context"
	"strconv"
	"sync"

	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/phrase"
)

// checkStored warns of the fields that a dry run accepted and dropped, and fails on numbers that it cut. The error is the
// server's refusal of unknown fields.
func (v validator) checkStored(ctx context.Context, body, result map[string]any) error {
	if !v.IsDefinition() {
		v.findings = append(v.findings, v.checker.Overflows(v.node.Object, v.wanted.encoded)...)
	}
	dropped, refusal := ssa.FindDropped(ctx, v.Server, v.Target(), body, result)
	if len(dropped) > 0 {
		v.warnAt("dropped-field", dropped[0], "%s", dropped)
	}
	return refusal
}

// unchangeable warns of the values that outlive their removal for a harmless reason. It returns the fields in which the
// server keeps the old value, where a new object would have another.
func (v validator) unchangeable(ctx context.Context, handover *ssa.Handover, result map[string]any) (fields []string) {
	fresh := sync.OnceValue(func() map[string]any {
		return ssa.Twin(ctx, v.Server, v.Target(), object.Encode(handover.Body), v.Live).Map()
	})
	byManagers := map[string][]string{}
	var managers []string
	for _, leftover := range handover.Leftovers(result, fresh) {
		switch field := leftover.Path.String(); {
		case len(leftover.Managers) > 0:
			manager := leftover.Managers[0]
			if byManagers[manager] == nil {
				managers = append(managers, manager)
			}
			byManagers[manager] = append(byManagers[manager], field)
		case leftover.Allocated:
			v.warn(ruleValueStays, "%s keeps its value, since the server allocates no new one; to change it, set another", field)
		case leftover.Path[0] == "metadata" || len(v.wanted.unknown) > 0:
			v.warn(ruleValueStays, "%s keeps its value, since the server puts that back", field)
		default:
			fields = append(fields, field)
		}
	}
	for _, manager := range managers {
		v.warn(ruleValueStays, "what the manifest drops stays, since manager %s has set it too: %s", strconv.Quote(manager), phrase.Some(byManagers[manager]))
	}
	return fields
}

const ruleValueStays = "value-stays"
