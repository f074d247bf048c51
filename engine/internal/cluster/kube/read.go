package kube

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/internal/object"
)

// Reader reads a cluster.
type Reader interface {
	Get(ctx context.Context, t Target) (object.JSON, error)
	List(ctx context.Context, t Target, options ListOptions) ([]object.JSON, error)
	Discover(ctx context.Context) (*API, error)
	Concurrency() int
}

// Objects reads and writes a cluster's objects, but neither deletes nor watches them.
type Objects interface {
	Reader
	Apply(ctx context.Context, t Target, body object.JSON, o WriteOptions) (Reply, error)
	Merge(ctx context.Context, t Target, patch object.JSON, o WriteOptions) (Reply, error)
	Create(ctx context.Context, t Target, body object.JSON, o WriteOptions) (Reply, error)
	Update(ctx context.Context, t Target, body object.JSON, o WriteOptions) (Reply, error)
}

// Read is one object to read, and the result.
type Read struct {
	Target Target
	// Labelled is true if the object should match ReadAll's selector.
	Labelled bool
	Live     object.JSON
	Err      error
}

// manyReads is the number of objects in a collection from which a list is cheaper than reading each.
const manyReads = 8

// ReadAll reads objects, of which those marked Labelled should match the label selector. It uses requests that grow with kinds and namespaces rather than with objects.
func ReadAll(ctx context.Context, client Reader, selector string, wanted []*Read) {
	type collection struct{ apiVersion, plural, namespace string }
	collections := map[collection][]*Read{}
	for _, read := range wanted {
		key := collection{read.Target.Resource.APIVersion(), read.Target.Resource.Plural, read.Target.Namespace}
		collections[key] = append(collections[key], read)
	}
	var pending sync.WaitGroup
	for _, reads := range collections {
		pending.Go(func() { readCollection(ctx, client, selector, reads) })
	}
	pending.Wait()
}

// readCollection never lists others' objects in full unless they are few: a namespace's Secrets, or a cluster's CRDs,
// can be hundreds of megabytes.
func readCollection(ctx context.Context, client Reader, selector string, wanted []*Read) {
	collection := wanted[0].Target.Collection()
	// list sorts the wanted objects into those that it finds and the rest. A user who may not list reads one by one.
	list := func(options ListOptions) (found, rest []*Read, total int) {
		if options.Labels == "" {
			names := make(map[string]bool, len(wanted))
			for _, read := range wanted {
				names[read.Target.Name] = true
			}
			options.Wanted = func(name string) bool { return names[name] }
		}
		objects, err := client.List(ctx, collection, options)
		if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
			return nil, wanted, -1
		}
		byName := make(map[string]object.JSON, len(objects))
		for _, obj := range objects {
			byName[obj.Name()] = obj
		}
		for _, read := range wanted {
			read.Live, read.Err = byName[read.Target.Name], err
			if read.Live != nil {
				found = append(found, read)
			} else if err == nil {
				rest = append(rest, read)
			}
		}
		return found, rest, len(objects)
	}

	members := 0
	for _, read := range wanted {
		if read.Labelled {
			members++
		}
	}
	if members > 1 {
		_, wanted, _ = list(ListOptions{Labels: selector})
	}
	if len(wanted) >= manyReads {
		if existing, absent, total := list(ListOptions{MetadataOnly: true}); total >= 0 {
			wanted = existing
			if len(wanted) >= manyReads && 2*len(wanted) >= total {
				_, wanted, _ = list(ListOptions{})
			}
			// A member leaves the inventory only on the server's word about that very object.
			wanted = append(wanted, slices.DeleteFunc(absent, func(read *Read) bool { return !read.Labelled })...)
		}
	}
	var reads errgroup.Group
	reads.SetLimit(client.Concurrency())
	for _, read := range wanted {
		reads.Go(func() error {
			read.Live, read.Err = client.Get(ctx, read.Target)
			return nil
		})
	}
	_ = reads.Wait() // each lookup holds its own error
}
