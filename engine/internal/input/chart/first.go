package chart

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// firstRevision renders a chart of which nothing is remembered. Its objects may exist all the same: Helm or an earlier
// kx may have installed them. They then say which revision this is, and what was generated.
func (r *Release) firstRevision(ctx context.Context) error {
	install, installErr := r.render(ctx, occasion{revision: 1, past: r.hideOwn}, supply{})
	r.result = install
	if isLimit(installErr) {
		return installErr
	}
	if installErr != nil {
		// The chart may need what another source has installed.
		if install, installErr = r.render(ctx, occasion{revision: 1}, supplyOf(install.draws)); installErr != nil {
			r.result = install
			return installErr
		}
	}
	if !r.remembers() && len(install.draws) == 0 && len(install.view.asked) == 0 {
		return nil
	}
	live, err := r.readLive(ctx, install.objects)
	if err != nil {
		return err
	}
	exists := slices.ContainsFunc(install.objects, func(o *manifest.Object) bool {
		return live[r.idOf(o)] != nil && !isHook(o) && o.Ref().Kind != "Namespace" && o.Ref().Kind != kube.Definitions.Kind
	})
	if exists {
		return r.takeOver(ctx, install, live)
	}
	// Of what was hidden, none is the chart's own. A hook's Secret may be left from an earlier installation, though.
	first := occasion{revision: 1}
	if len(install.view.live) > 0 {
		if install, err = r.render(ctx, first, supplyOf(install.draws)); err != nil {
			r.result = install
			return err
		}
	}
	install.occasion = first
	found, err := r.recoverValues(ctx, install, live, false)
	if err != nil {
		return err
	}
	return r.accept(found)
}

// takeOver finds the revision that the live objects are, or else renders the one after it.
func (r *Release) takeOver(ctx context.Context, install *rendering, live map[object.ID]object.JSON) error {
	record, err := r.helmRecord(ctx, live)
	if err != nil {
		return err
	}
	revision, sameInput := 1, false
	candidates := []occasion{{revision: 1}, install.occasion}
	if record != nil {
		revision, sameInput = record.Revision, record.matches(r.loaded)
		if revision > 1 {
			candidates = []occasion{{revision: revision, upgrade: true}}
		}
	}
	attempt := func(on occasion, unchanged bool) (*recovery, error) {
		if on.past == nil {
			if on, err = r.protectOwn(ctx, on, install.draws); err != nil {
				return nil, err
			}
		}
		out, err := r.render(ctx, on, supplyOf(install.draws))
		if r.result = out; err != nil {
			return nil, err
		}
		return r.recoverValues(ctx, out, live, unchanged)
	}
	if len(install.view.live) == 0 {
		candidates = candidates[:1]
	}
	var best *recovery
	for _, on := range candidates {
		if found, err := attempt(on, true); err == nil && (best == nil || found.differences < best.differences) {
			if best = found; found.differences == 0 {
				break
			}
		}
	}
	if best == nil || best.differences > 0 && !sameInput {
		// Without a name nothing is remembered, so an upgrade could never be told from the run after it.
		next := occasion{revision: 1}
		if r.remembers() {
			next = occasion{revision: revision + 1, upgrade: true}
		}
		if best, err = attempt(next, !r.remembers() && best != nil && len(best.pins) > 0); err != nil {
			return err
		}
	}
	r.stored.Installed = r.remembers()
	return r.accept(best)
}

// helmRecord returns Helm's record of the release, if the live objects are Helm's and the record can be read.
func (r *Release) helmRecord(ctx context.Context, live map[object.ID]object.JSON) (*HelmRecord, error) {
	for _, o := range live {
		if o.Annotation("meta.helm.sh/release-name") == r.name {
			record, err := ReadHelmRecord(ctx, r.cluster.Reader, r.namespace, r.name)
			if err != nil {
				return nil, ctx.Err()
			}
			return record, nil
		}
	}
	return nil, nil
}

// readLive returns those of the objects that exist, and reads none of them twice. The planner reports what the user may
// not read.
func (r *Release) readLive(ctx context.Context, objects []*manifest.Object) (map[object.ID]object.JSON, error) {
	var ids []object.ID
	var wanted []*kube.Read
	live := map[object.ID]object.JSON{}
	for _, o := range objects {
		id := r.idOf(o)
		// A CRD is large, and has a generated value only for a conversion webhook.
		if id.Kind == kube.Definitions.Kind && o.Body().Get("spec", "conversion", "webhook").Unset() {
			continue
		}
		if known, read := r.live[id]; read {
			if known != nil {
				live[id] = known
			}
		} else if resource := r.cluster.API.Find(o.Ref().APIVersion, id.Kind); resource != nil && id.Name != "" {
			ids = append(ids, id)
			wanted = append(wanted, &kube.Read{Target: kube.Target{Resource: resource, Namespace: id.Namespace, Name: id.Name}})
		}
	}
	kube.ReadAll(ctx, r.cluster.Reader, "", wanted)
	for i, read := range wanted {
		if read.Err == nil {
			r.live[ids[i]] = read.Live
		}
		switch {
		case read.Err != nil && isSecretID(ids[i]) && !apierrors.IsForbidden(read.Err):
			return nil, fmt.Errorf("reading %s: %w", ids[i], read.Err)
		case read.Live != nil:
			live[ids[i]] = read.Live
		}
	}
	return live, ctx.Err()
}
