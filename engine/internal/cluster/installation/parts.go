package installation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

const (
	// HistoryLabel marks the Secrets that hold what an installation remembers. Its value is the installation's ID.
	HistoryLabel = "kx/history"
	// partLabel marks those among them that hold a part of a revision.
	partLabel = "kx/revision-part"
)

// WritePart stores one part of a revision.
func (i Ref) WritePart(ctx context.Context, client kube.Objects, part Part) error {
	metadata := map[string]any{"name": part.Name, "labels": map[string]string{HistoryLabel: i.ID(), partLabel: "true"}}
	target := kube.Target{Resource: kube.Secrets, Namespace: part.Namespace, Name: part.Name}
	_, err := client.Create(ctx, target, secretBody(metadata, map[string][]byte{"revision": part.Data}), kube.WriteOptions{Manager: manager})
	if apierrors.IsAlreadyExists(err) {
		return nil // the name is random, so an earlier attempt landed
	}
	return err
}

// Load reads a revision's content. What is stored in another namespace may be out of reach, or gone with that
// namespace; Content.Lost then says so.
func (i Ref) Load(ctx context.Context, client kube.Reader, revision *Revision) (Content, error) {
	texts, errs := make([][]byte, len(revision.Chunks)), make([]error, len(revision.Chunks))
	var reads sync.WaitGroup
	for n, chunk := range revision.Chunks {
		reads.Go(func() { texts[n], errs[n] = i.readChunk(ctx, client, chunk) })
	}
	reads.Wait()
	byNamespace, lost := map[string][]byte{}, map[string]error{}
	for n, chunk := range revision.Chunks {
		switch err := errs[n]; {
		case err == nil:
			byNamespace[chunk.Namespace] = append(byNamespace[chunk.Namespace], texts[n]...)
		case chunk.Namespace != "" && (errors.Is(err, ErrPartMissing) || apierrors.IsForbidden(err)):
			lost[chunk.Namespace] = err
		default:
			return Content{}, fmt.Errorf("reading revision %d: %w", revision.Number, err)
		}
	}
	content, err := unpack(byNamespace)
	content.Lost = lost
	if err != nil {
		return Content{}, fmt.Errorf("revision %d is damaged: %w", revision.Number, err)
	}
	return content, nil
}

// LoadLatest loads the newest revision whose parts are there, since a killed run may list one that it has not written, or
// has already removed. The revision is nil if there is none.
func (i Ref) LoadLatest(ctx context.Context, client kube.Reader, history History) (Content, *Revision, error) {
	for n := range slices.Backward(history.Revisions) {
		revision := &history.Revisions[n]
		if content, err := i.Load(ctx, client, revision); !errors.Is(err, ErrPartMissing) {
			return content, revision, err
		}
	}
	return Content{}, nil, nil
}

// ErrPartMissing means that a part of a revision was never written, or has been deleted.
var ErrPartMissing = errors.New("it does not exist")

func (i Ref) readChunk(ctx context.Context, client kube.Reader, chunk Chunk) ([]byte, error) {
	var compressed []byte
	for _, name := range chunk.Secrets {
		target := kube.Target{Resource: kube.Secrets, Namespace: cmp.Or(chunk.Namespace, i.Namespace), Name: name}
		part, err := client.Get(ctx, target)
		if err == nil && part == nil {
			err = ErrPartMissing
		}
		var stored secretData
		if err = cmp.Or(err, json.Unmarshal(part, &stored)); err != nil {
			return nil, fmt.Errorf("its part in Secret %s/%s: %w", target.Namespace, name, err)
		}
		compressed = append(compressed, stored.Data["revision"]...)
	}
	return decompress(compressed)
}

// DeleteUnusedParts removes the parts that no revision of the history refers to.
func (i Ref) DeleteUnusedParts(ctx context.Context, client *kube.Client, history History) error {
	used := map[string]bool{}
	for _, revision := range history.Revisions {
		for _, chunk := range revision.Chunks {
			for _, name := range chunk.Secrets {
				used[name] = true
			}
		}
	}
	return i.deleteSecrets(ctx, client, history.Stores, i.partSelector(), used)
}

func (i Ref) partSelector() string { return HistoryLabel + "=" + i.ID() + "," + partLabel }

// deleteSecrets deletes the Secrets that a selector matches, in the inventory's namespace and the given ones, but for
// those that are spared.
func (i Ref) deleteSecrets(ctx context.Context, client *kube.Client, namespaces []string, selector string, spared map[string]bool) error {
	return i.eachSecret(ctx, client, namespaces, selector, func(target kube.Target, uid string) (err error) {
		if !spared[target.Name] {
			_, err = client.Delete(ctx, target, uid)
		}
		return err
	})
}

// eachSecret visits the Secrets that a selector matches side by side, in the inventory's namespace and the given ones.
func (i Ref) eachSecret(ctx context.Context, client *kube.Client, namespaces []string, selector string, visit func(kube.Target, string) error) error {
	var requests errgroup.Group
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(namespaces, []string{i.Namespace})))) {
		if namespace == "" {
			continue
		}
		requests.Go(func() error {
			found, err := client.List(ctx, kube.Target{Resource: kube.Secrets, Namespace: namespace}, kube.ListOptions{Labels: selector, MetadataOnly: true})
			if apierrors.IsForbidden(err) {
				return nil // whoever may not handle Secrets there has stored none
			}
			for _, secret := range found {
				requests.Go(func() error {
					return visit(kube.Target{Resource: kube.Secrets, Namespace: namespace, Name: secret.Name()}, secret.UID())
				})
			}
			return err
		})
	}
	return requests.Wait()
}
