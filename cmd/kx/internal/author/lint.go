package author

import (
	"context"
	"fmt"
	"strings"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// lintOutput fails if the step brings an error into the objects. A case's input is often only part of an object, so
// the errors that it has by itself do not count.
func lintOutput(ctx context.Context, in engine.Input) error {
	in.OnEvent = nil // the case has run once, and said what it has to say
	after, err := engine.Lint(ctx, in, engine.LintOptions{})
	if err != nil {
		return err
	}
	in.Transforms = nil
	before, err := engine.Lint(ctx, in, engine.LintOptions{})
	if err != nil {
		return err
	}
	// The step may rename an object, or move an element of a list.
	likeness := func(f engine.Finding) [3]string { return [3]string{f.Rule, f.Object.Kind, fieldpath.AnyIndex(f.Path)} }
	excused := map[[3]string]int{}
	for _, f := range before.Findings {
		excused[likeness(f)]++
	}
	var lines []string
	for _, f := range after.Findings {
		excused[likeness(f)]--
		if f.Severity == engine.SeverityError && excused[likeness(f)] < 0 {
			f.File, f.Step = "", ""
			lines = append(lines, fmt.Sprintf("%s [%s]", f, f.Rule))
		}
	}
	if lines != nil {
		return fmt.Errorf("the server would refuse what the transform emits:\n%s", strings.Join(lines, "\n"))
	}
	return nil
}
