package pipeline

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline/allow"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// performWithoutSecrets runs a step on inputs that have stand-ins for their secret values, and puts the real ones back.
// A result that is made from a stand-in, such as a checksum, would be wrong, so it also tries other stand-ins.
func (r *run) performWithoutSecrets(ctx context.Context, b *batch) ([]allow.Breach, error) {
	hider := allow.NewHider(b.all, r.bundle.Secrets)
	first := withStandIns(b, hider, allow.StandIns[0])
	if len(first.real) == 0 {
		return nil, b.step.action(ctx, b)
	}
	breaches, err := first.run(ctx)
	b.outputs, b.findings, b.stderr = first.outputs, first.findings, first.stderr
	if err != nil || !b.step.check && b.findings.Err() != nil {
		r.log(b.step.title() + " saw stand-ins for the secret values; if it needs the real ones, its allow must have secrets: true")
	}
	if err != nil || len(breaches) > 0 {
		return breaches, err
	}
	if first.perObject && first.sameOnHiddenObjects(ctx, b, hider) {
		return nil, nil
	}
	second := withStandIns(b, hider, allow.StandIns[1])
	breaches, err = second.run(ctx)
	if err != nil || len(breaches) > 0 {
		return breaches, err
	}
	breach := allow.Breach{Deed: "make this from a secret value", Needs: project.Allow{Secrets: true}}
	breach.Object, breach.Path = firstDifference(first.outputs, second.outputs)
	if breach.Object == nil && !slices.EqualFunc(first.findings, second.findings, sameFinding) {
		breach.Object, breach.Deed = b.inputs[first.hidden[0]], "judge by a secret value, such as this object has"
	}
	if breach.Object == nil {
		return nil, nil
	}
	return []allow.Breach{breach}, nil
}

func sameFinding(a, b manifest.Finding) bool { return a.String() == b.String() }

// blindBatch is a batch whose inputs have stand-ins.
type blindBatch struct {
	*batch
	// real has the original of each input that has stand-ins, and hidden their places among the inputs.
	real   map[*manifest.Object]*manifest.Object
	hidden []int
}

func withStandIns(b *batch, hider allow.Hider, standIn allow.StandIn) blindBatch {
	blind := blindBatch{batch: b.again(), real: map[*manifest.Object]*manifest.Object{}}
	blind.inputs = make([]*manifest.Object, len(b.inputs))
	parallel.For(len(b.inputs), func(i int) {
		blind.inputs[i], _ = b.inputs[i].Edit("", hider.Hide(b.inputs[i], standIn)) // what names the object is kept
	})
	for i, o := range blind.inputs {
		if o != b.inputs[i] {
			blind.real[o], blind.hidden = b.inputs[i], append(blind.hidden, i)
		}
	}
	if len(blind.hidden) > 0 {
		blind.view = slices.Clone(b.view)
	}
	for _, i := range blind.hidden {
		seen := &blind.view[b.indexes[i]]
		seen.Body, seen.Metadata = blind.inputs[i].Body(), blind.inputs[i].Metadata()
	}
	return blind
}

// run leaves outputs that follow from the real inputs.
func (b blindBatch) run(ctx context.Context) (breaches []allow.Breach, _ error) {
	if err := b.step.action(ctx, b.batch); err != nil {
		b.outputs = nil
		return nil, err
	}
	for _, outputs := range b.outputs {
		for i, o := range outputs {
			if real := b.real[o]; real != nil {
				outputs[i] = real
			} else if real := b.real[o.Previous()]; real != nil {
				body, breach := allow.Restore(real, o.Previous().Body(), o)
				if breach != nil {
					breaches, body = append(breaches, *breach), o.Body()
				}
				outputs[i], _ = real.Edit(b.step.Name, body) // it is named as o is
			}
		}
	}
	return breaches, nil
}

// sameOnHiddenObjects tries the other stand-ins on only the objects that have any. That is enough for a step that is given
// one object at a time, unless it keeps state.
func (b blindBatch) sameOnHiddenObjects(ctx context.Context, original *batch, hider allow.Hider) bool {
	few := original.again()
	few.inputs, few.indexes = nil, nil
	var outputs [][]*manifest.Object
	concerned := map[object.Ref]bool{}
	for _, i := range b.hidden {
		few.inputs, few.indexes = append(few.inputs, original.inputs[i]), append(few.indexes, original.indexes[i])
		outputs, concerned[original.inputs[i].Ref()] = append(outputs, b.outputs[i]), true
	}
	findings := slices.DeleteFunc(slices.Clone(b.findings), func(f manifest.Finding) bool { return f.Object == nil || !concerned[*f.Object] })
	other := withStandIns(few, hider, allow.StandIns[1])
	breaches, err := other.run(ctx)
	differs, _ := firstDifference(outputs, other.outputs)
	return err == nil && len(breaches) == 0 && differs == nil && slices.EqualFunc(findings, other.findings, sameFinding)
}
