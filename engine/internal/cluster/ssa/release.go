package ssa

import "github.com/kx-engine/kx/internal/object/fieldpath"

// release changes the body so that applying it leaves the matching fields as they are in the live object. A field that kx
// owns is sent with its live value, since dropping it would reset it; any other is left out.
func (h *Handover) release(patterns []fieldpath.Pattern) {
	if len(patterns) == 0 {
		return
	}
	body, live, ours, everyones := h.Body, h.live, h.inherited(), h.entries.Fields()
	// held returns what must be sent to keep the field at a live path.
	held := func(path fieldpath.Path) (any, bool) {
		value, present := fieldpath.Get(live, path)
		if _, atomic := everyones.At(live, path); !present || atomic {
			return value, present
		}
		part, _ := ours.At(live, path)
		return part.Extract(value), part != nil
	}
	for _, pattern := range patterns {
		var unheld []fieldpath.Path
		for _, path := range pattern.Find(body) {
			// The field of a list item that is new is being created, and stays.
			if livePath, exists := fieldpath.Counterpart(path, body, live); exists {
				if _, ok := held(livePath); !ok {
					unheld = append(unheld, path)
				}
			}
		}
		fieldpath.Remove(body, unheld...)
		for _, livePath := range pattern.Find(live) {
			value, ok := held(livePath)
			if path, exists := fieldpath.Counterpart(livePath, live, body); ok && exists {
				fieldpath.Put(body, path, value)
			}
		}
	}
}
