package locking

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline/allow"
	"github.com/kx-engine/kx/engine/internal/pipeline/declaration"
	"github.com/kx-engine/kx/internal/object"
)

// moduleUse is a step, and the module that it was locked to.
type moduleUse struct {
	step  project.Step
	entry fetch.Entry
}

// fetchModule fetches a step's module, and records the allow that it declares.
func (r *resolution) fetchModule(ctx context.Context, fetcher *fetch.Fetcher, step project.Step) error {
	var entry fetch.Entry
	noting := *fetcher.ForStep(step)
	noting.OnFetch = func(fetched fetch.Entry, _ []byte) { entry = fetched }
	module, err := noting.Module(ctx, step.Use, step.SHA256)
	if err != nil {
		return err
	}
	declared, err := declaration.In(module)
	if declared.Allow != nil {
		text, _ := object.Marshal(allow.Union(*declared.Allow)) // it holds only strings and a boolean
		entry.Allow = string(text)
	}
	r.add(entry, module)
	r.modules = append(r.modules, moduleUse{step, entry})
	return err
}

// refuseWiderDeclarations stops an update in which a module asks for more than it did, unless its step grants that.
func (r *resolution) refuseWiderDeclarations(previous map[fetch.Key]fetch.Entry) error {
	for _, use := range r.modules {
		granted, isUpdate := allowedBefore(use.entry, previous)
		if use.step.Allow != nil {
			granted = allow.Union(granted, *use.step.Allow)
		}
		wanted := declaredIn(use.entry)
		more, widens := allow.Beyond(wanted, granted)
		// A module that declares nothing asks for nothing beyond the step's own allow.
		if !isUpdate || !widens || use.entry.Allow == "" && use.step.Allow != nil {
			continue
		}
		if use.step.Allow != nil {
			wanted = allow.Union(*use.step.Allow, more)
		}
		return fmt.Errorf("%s: the new version of %s asks for more than the locked one (%s); if you trust it, give %s: %s",
			use.step.Locate("use"), use.entry.Address, allow.Line(more), use.step.Grantee(), allow.Line(wanted))
	}
	return nil
}

// allowedBefore returns what the lock's entry for a module declared. If the step names another tag now, that is what
// the entries of the same repository declared.
func allowedBefore(entry fetch.Entry, previous map[fetch.Key]fetch.Entry) (granted project.Allow, found bool) {
	if old, same := previous[entry.Key]; same {
		return declaredIn(old), old.SHA256 != entry.SHA256
	}
	for _, old := range previous {
		if old.Kind == fetch.KindModule && withoutVersion(old.Address) == withoutVersion(entry.Address) {
			granted, found = allow.Union(granted, declaredIn(old)), true
		}
	}
	return granted, found
}

var tagAndDigest = regexp.MustCompile(`(:[^/:@]+)?(@[^/]+)?$`)

func withoutVersion(address string) string { return tagAndDigest.ReplaceAllString(address, "") }

// declaredIn gives a module that declares nothing the default of a fetched step, and a damaged record nothing.
func declaredIn(entry fetch.Entry) (declared project.Allow) {
	if entry.Allow == "" {
		return allow.ForFetched.Allow
	}
	_ = json.Unmarshal([]byte(entry.Allow), &declared)
	return declared
}
