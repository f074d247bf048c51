package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/wasm"
)

func (g *guest) runEach(ctx context.Context, module *wasm.Module, b *batch) error {
	objects := make([][]byte, len(b.inputs))
	for i, o := range b.inputs {
		objects[i] = o.JSON()
	}
	header := object.NewObject([]object.Member{{Key: object.Quote("config"), Value: g.config}, {Key: object.Quote("data"), Value: g.data}})
	replies, err := module.RunEach(ctx, header, objects, g.limits)
	b.stderr, b.perObject, b.drewRandom = replies.Stderr, true, replies.DrewRandom
	if failure, ok := errors.AsType[*wasm.Error](err); ok {
		b.stderr = failure.Stderr
		if failure.Index >= 0 && failure.Index < len(b.inputs) {
			return objectError{b.inputs[failure.Index], err}
		}
	}
	if err == nil {
		err = b.checkReplySize(jsonMarks, replies.Lines...)
	}
	if err != nil {
		return err
	}
	return b.each(func(i int, o *outcome) error {
		err := b.takeReply(replies.Lines[i], o)
		if g.script && omitted(o.outputs) {
			o.outputs = nil
		}
		return err
	})
}

func (b *batch) takeReply(line []byte, o *outcome) error {
	s := b.step
	reply, err := parseReply(line)
	if err != nil {
		return fmt.Errorf("its reply is malformed: %w", err)
	}
	for _, r := range reply.results {
		if b.inTime.Err() != nil {
			return context.Cause(b.inTime)
		}
		o.findings = append(o.findings, s.finding(r, o.input))
	}
	switch {
	case reply.patch != nil:
		body, err := o.input.Body().PatchContext(b.inTime, reply.patch)
		if err != nil {
			return err
		}
		return o.keep(s.Name, body)
	case reply.objects != nil:
		return s.replace(o, reply.objects.List())
	}
	o.outputs = []*manifest.Object{o.input}
	return nil
}

type reply struct {
	patch, objects object.JSON
	results        []result
}

func parseReply(line []byte) (r reply, err error) {
	if string(line) == "{}" {
		return r, nil
	}
	value, err := object.Parse(line)
	if err != nil {
		return r, fmt.Errorf("%w; a reply is one line of JSON, and other text belongs on stderr", err)
	}
	if value.Type() != object.Mapping {
		return r, fmt.Errorf("expected {}, a patch or objects, not %s", value.Type())
	}
	for key, member := range value.Members() {
		switch name := key.Text(); {
		case !slices.Contains([]string{"patch", "objects", "results"}, name):
			return r, fmt.Errorf(`unknown key %q; a reply has "patch" or "objects", and "results"`, name)
		case member.Unset():
		case member.Type() != object.Array:
			return r, fmt.Errorf("%q must be a list, not %s", name, member.Type())
		case name == "patch":
			r.patch = member
		case name == "objects":
			r.objects = member
		default:
			if r.results, err = parseResults(member); err != nil {
				return r, err
			}
		}
	}
	if r.patch != nil && r.objects != nil {
		return r, errors.New(`it has both "patch" and "objects"`)
	}
	return r, nil
}

// replace makes the given objects the outcome. The one most like the input inherits its comments.
func (s *step) replace(o *outcome, bodies []object.JSON) error {
	if len(bodies) == 1 {
		edited, err := o.input.Edit(s.Name, bodies[0].OrderLike(o.input.Body()))
		if err != nil {
			return fmt.Errorf("in item 1 of its result, %w", err)
		}
		o.outputs = []*manifest.Object{edited}
		return nil
	}
	items := make([]item, len(bodies))
	for i, body := range bodies {
		items[i] = item{body: body, claims: -1}
	}
	objects, _, err := s.adopt([]*manifest.Object{o.input}, items)
	o.outputs = objects
	return err
}
