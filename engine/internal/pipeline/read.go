package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
)

func (r *run) read(ctx context.Context, sources []project.Source, charts *charts) [][]*manifest.Object {
	objects, findings := make([][]*manifest.Object, len(sources)), make([]manifest.Findings, len(sources))
	options := source.Options{Stdin: r.Stdin, Log: r.log, Fetcher: r.Fetcher, SOPS: r.SOPS}
	// Sources mostly wait for a network or a program, so more of them run at once than there are cores.
	slots := make(chan struct{}, 8)
	var group sync.WaitGroup
	for i, s := range sources {
		slots <- struct{}{}
		group.Go(func() {
			if s.Helm != nil {
				objects[i] = charts.open(ctx, i, options)
			} else {
				objects[i], findings[i] = source.Read(ctx, s, options)
			}
			<-slots
		})
	}
	group.Wait()

	for i, s := range sources {
		if s.Helm == nil {
			objects[i] = r.admit(s, objects[i], findings[i])
		}
	}
	return objects
}

// admit takes note of what reading a source gave, and returns its objects.
func (r *run) admit(s project.Source, objects []*manifest.Object, findings manifest.Findings) []*manifest.Object {
	r.record(findings)
	r.learnSecrets(objects)
	hint := ""
	objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		if project.Is(o.Ref()) {
			hint = "; to use a project, give -c " + o.Position().File
		}
		return project.Is(o.Ref())
	})
	// A failed export leaves an empty file, and what it used to hold would then be pruned.
	if len(objects) == 0 && findings.Err() == nil && !r.SOPS.HasSkipped(s.Path) {
		r.record(manifest.Findings{{Rule: RuleNoObjects, Severity: manifest.Warning, Position: s.Position, Message: fmt.Sprintf("the source %q holds no objects%s", s.Name, hint)}})
	}
	return objects
}
