package kube

import (
	"context"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// Once is a Reader that asks for each object, and for each list by labels, one time only. A read can thus be started before
// its answer is needed.
type Once struct {
	Reader
	objects parallel.Memo[string, outcome[object.JSON]]
	lists   parallel.Memo[[3]string, outcome[[]object.JSON]]
}

type outcome[T any] struct {
	value T
	err   error
}

// Get returns the first answer about the object.
func (o *Once) Get(ctx context.Context, t Target) (object.JSON, error) {
	first := o.objects.Get(t.path(), func() (a outcome[object.JSON]) {
		a.value, a.err = o.Reader.Get(ctx, t)
		return a
	})
	return first.value, first.err
}

// List returns the first answer about the collection, unless the options leave out a part of the objects.
func (o *Once) List(ctx context.Context, t Target, options ListOptions) ([]object.JSON, error) {
	if options.MetadataOnly || options.Wanted != nil {
		return o.Reader.List(ctx, t, options)
	}
	first := o.lists.Get([3]string{t.path(), options.Labels, options.Fields}, func() (a outcome[[]object.JSON]) {
		a.value, a.err = o.Reader.List(ctx, t, options)
		return a
	})
	return first.value, first.err
}
