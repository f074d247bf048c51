package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/project"
	"github.com/kx-engine/kx/engine/internal/source"
)

func (r *run) read(ctx context.Context, sources []project.Source) [][]*manifest.Object {
	objects, findings := make([][]*manifest.Object, len(sources)), make([]manifest.Findings, len(sources))
	options := source.Options{Stdin: r.Stdin, Namespace: r.Namespace, Capabilities: r.Capabilities, Log: r.log, Fetcher: r.Fetcher, SOPS: r.SOPS}
	// Sources mostly wait for a network or a program, so more of them run at once than there are cores.
	slots := make(chan struct{}, 8)
	var group sync.WaitGroup
	for i, s := range sources {
		slots <- struct{}{}
		group.Go(func() {
			objects[i], findings[i] = source.Read(ctx, s, options)
			if s.Helm != nil {
				var notes manifest.Findings
				objects[i], notes = withoutUnusedHooks(objects[i], s.Name, r.log)
				findings[i] = append(findings[i], notes...)
			}
			<-slots
		})
	}
	group.Wait()

	for i, s := range sources {
		r.record(findings[i])
		r.learnSecrets(objects[i])
		hint := ""
		objects[i] = slices.DeleteFunc(objects[i], func(o *manifest.Object) bool {
			if project.Is(o.Ref()) {
				hint = "; to use a project, give -c " + o.Position().File
			}
			return project.Is(o.Ref())
		})
		// A failed export leaves an empty file, and what it used to hold would then be pruned.
		if len(objects[i]) == 0 && findings[i].Err() == nil && !r.SOPS.HasSkipped(s.Path) {
			r.record(manifest.Findings{{Rule: RuleNoObjects, Severity: manifest.Warning, Position: s.Position, Message: fmt.Sprintf("the source %q holds no objects%s", s.Name, hint)}})
		}
	}
	return objects
}
