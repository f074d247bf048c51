package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/manifest"
)

// withoutUnusedHooks leaves out the hooks for tests, deletion and rollback, which kx has no occasion to run.
func withoutUnusedHooks(objects []*manifest.Object, source string, log func(string)) (kept []*manifest.Object, notes manifest.Findings) {
	var skipped []string
	for _, o := range objects {
		events, isHook := o.Annotation("helm.sh/hook")
		runs := slices.ContainsFunc(strings.Split(strings.ToLower(events), ","), func(event string) bool {
			return slices.Contains([]string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}, strings.TrimSpace(event))
		})
		if !isHook || runs {
			kept = append(kept, o)
			continue
		}
		skipped = append(skipped, fmt.Sprintf("%s (%s)", o.Ref(), events))
		notes = append(notes, o.Infof("helm-hook-skipped", nil, "this %s hook is left out; kx runs only install and upgrade hooks", events))
	}
	if skipped != nil {
		log(fmt.Sprintf("%s: left out Helm hooks that kx does not run: %s", source, strings.Join(skipped, ", ")))
	}
	return kept, notes
}
