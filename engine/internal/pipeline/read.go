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

// reading is a source between its two stages.
type reading struct {
	source.Source
	spec     project.Source
	objects  []*manifest.Object
	findings manifest.Findings
}

// read takes all the sources through their first stage.
func (r *run) read(ctx context.Context, specs []project.Source, charts *charts) []reading {
	readings := make([]reading, len(specs))
	// Sources mostly wait for a network or a program, so more of them run at once than there are cores.
	slots := make(chan struct{}, 8)
	var group sync.WaitGroup
	for i, spec := range specs {
		options := source.Options{Stdin: r.Stdin, Log: r.log, Fetcher: r.Fetcher.ForSource(spec), SOPS: r.SOPS, OnEmpty: r.onEmpty(i)}
		s := &readings[i]
		s.spec = spec
		switch err := spec.CheckBoundary(); {
		case err != nil:
			s.Source = refusedSource{spec.Position.Errorf(source.Rule, "%v", err)}
		case spec.Helm != nil:
			s.Source = chartSource{charts, i, options}
		default:
			s.Source = source.New(spec, options)
		}
		slots <- struct{}{}
		group.Go(func() {
			s.objects, s.findings = s.Read(ctx)
			<-slots
		})
	}
	group.Wait()
	for _, s := range readings {
		r.record(s.findings)
		r.learnSecrets(s.objects)
	}
	return readings
}

// refusedSource is one that may not be read.
type refusedSource manifest.Findings

func (s refusedSource) Read(context.Context) ([]*manifest.Object, manifest.Findings) {
	return nil, manifest.Findings(s)
}

func (refusedSource) Finish(context.Context, []*manifest.Object, []*manifest.Object) ([]*manifest.Object, manifest.Findings) {
	return nil, nil
}

// finish returns a source's objects, given those of the sources before it.
func (r *run) finish(ctx context.Context, s reading, earlier []*manifest.Object) []*manifest.Object {
	objects, findings := s.Finish(ctx, s.objects, earlier)
	r.record(findings)
	r.learnSecrets(objects)
	hint := ""
	objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		if project.Is(o.Ref()) {
			hint = "; to use a project, give Input.Project " + o.Position().File
		}
		return project.Is(o.Ref())
	})
	// A failed export leaves an empty file, and what it used to hold would then be pruned.
	if len(objects) == 0 && s.findings.Err() == nil && findings.Err() == nil && !r.SOPS.HasSkipped(s.spec.Path) {
		message := fmt.Sprintf("the source %q holds no objects%s", s.spec.Name, hint)
		r.record(manifest.Findings{{Rule: RuleNoObjects, Severity: manifest.Warning, Position: s.spec.Position, Message: message}})
	}
	return objects
}
