package pipeline

import (
	"context"
	"fmt"
	"reflect"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// item is an object that a step returned whole.
type item struct {
	body   object.JSON
	claims int // the input that it says it came from, or -1
}

// adopt turns items into objects. Each input passes its source text on to one item at most, whose place in parents
// then holds that input's index; the others are new, and have -1.
func (s *step) adopt(inputs []*manifest.Object, items []item) (objects []*manifest.Object, parents []int, _ error) {
	objects = make([]*manifest.Object, len(items))
	for i, it := range items {
		position, source := s.birthplace(inputs, it.claims)
		var err error
		if objects[i], err = manifest.Create(s.Name, it.body, position, source); err != nil {
			return nil, nil, fmt.Errorf("in item %d of its result, %w", i+1, err)
		}
	}
	parents = matchParents(inputs, objects, items)
	parallel.For(len(items), func(i int) {
		if parents[i] >= 0 {
			parent := inputs[parents[i]]
			objects[i], _ = parent.Edit(s.Name, items[i].body.OrderLike(parent.Body())) // Create has checked the body
		}
	})
	return objects, parents, nil
}

// birthplace gives a new object the place of the one that it was made from, or else that of the step.
func (s *step) birthplace(inputs []*manifest.Object, claims int) (_ manifest.Position, source string) {
	if claims >= 0 || len(inputs) == 1 {
		from := inputs[max(claims, 0)]
		return from.Position(), from.Source()
	}
	if position := s.Locate(); position.File != "" {
		return position, s.source
	}
	return manifest.Position{File: s.Name}, s.source
}

// matchParents pairs objects with inputs by ever weaker likeness.
func matchParents(inputs, objects []*manifest.Object, items []item) []int {
	type likeness struct {
		index int
		id    object.ID
	}
	parents, taken := make([]int, len(objects)), make([]bool, len(inputs))
	for i := range parents {
		parents[i] = -1
	}
	left := min(len(inputs), len(objects))
	for _, by := range []func(index, claims int, id object.ID) likeness{
		func(_, claims int, id object.ID) likeness { return likeness{claims, id} },
		func(_, _ int, id object.ID) likeness { return likeness{id: id} },
		func(_, claims int, _ object.ID) likeness { return likeness{index: claims} },
		func(_, _ int, id object.ID) likeness {
			return likeness{id: object.ID{Kind: id.Kind, Name: id.Name}}
		},
		func(index, _ int, id object.ID) likeness { return likeness{index, object.ID{Kind: id.Kind}} },
	} {
		if left == 0 {
			break
		}
		free := map[likeness][]int{}
		for i, o := range inputs {
			if key := by(i, i, o.ID()); !taken[i] {
				free[key] = append(free[key], i)
			}
		}
		for i, o := range objects {
			if key := by(i, items[i].claims, o.ID()); parents[i] < 0 && len(free[key]) > 0 {
				parents[i], free[key] = free[key][0], free[key][1:]
				taken[parents[i]] = true
				left--
			}
		}
	}
	return parents
}

// takeList makes a whole list the batch's outputs, in the list's order and as near their inputs' places as that allows.
func (b *batch) takeList(items []item) error {
	objects, parents, err := b.step.adopt(b.inputs, items)
	if err != nil {
		return err
	}
	b.outputs = make([][]*manifest.Object, max(len(b.inputs), 1))
	place := 0
	for i, o := range objects {
		place = max(place, parents[i])
		b.outputs[place] = append(b.outputs[place], o)
	}
	return nil
}

// runFunc runs a step that the calling program wrote in Go.
func runFunc(ctx context.Context, b *batch) error {
	trees, indexes := make([]map[string]any, len(b.inputs)), map[any]int{}
	for i, o := range b.inputs {
		trees[i] = o.Map()
		indexes[reflect.ValueOf(trees[i]).UnsafePointer()] = i
	}
	trees, err := b.step.Func(ctx, trees)
	if err != nil {
		return err
	}
	items := make([]item, len(trees))
	for i, tree := range trees {
		index, known := indexes[reflect.ValueOf(tree).UnsafePointer()]
		items[i].claims = index
		if !known {
			items[i].claims = -1
		}
		if items[i].body, err = object.Marshal(tree); err != nil {
			return fmt.Errorf("item %d of its result is not JSON: %w", i+1, err)
		}
	}
	return b.takeList(items)
}
