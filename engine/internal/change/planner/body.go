package planner

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// desiredBody is what a step wants its object to be.
type desiredBody struct {
	body    map[string]any
	encoded object.JSON
	// unknown has the fields that still hold their placeholders.
	unknown []fieldpath.Path
}

// buildBody makes the step's body, with each mutation's value where that is known already.
func (d describer) buildBody(ctx context.Context) {
	d.wanted = desiredBody{body: d.node.Object.Map()}
	if label, set := fieldpath.Get(d.wanted.body, partOfPath); set && (!d.Named() || label != d.Installation.ID()) {
		d.fail("reserved-label", partOfPath, "the label %s marks the members of another installation; remove it with "+
			`the step 'remove-field,path=metadata.labels["%[1]s"]'`, installation.PartOfLabel)
	}
	for i, mutation := range d.Options.Mutations {
		values, known := d.items[d.Feeds[i]].forecast.values(mutation.Read)
		path, err := mutation.Target(d.wanted.body)
		switch {
		case len(values) > 1:
			d.fail("bad-annotation", fieldpath.Path{"metadata", "annotations", annotation.MutationKey},
				"sourcePath %s matches %d fields; it must match one", mutation.SourcePath, len(values))
		case err == nil && known:
			_, err = ssa.Fill(d.wanted.body, mutation, values[0])
		case err == nil:
			d.wanted.unknown = append(d.wanted.unknown, ssa.StoredAt(d.wanted.body, path))
		}
		if source := d.items[d.Feeds[i]]; err == nil && secret.Reads(source.forecast.obj, mutation.Read, source.Entry.HiddenPaths(source.forecast.obj)) {
			d.Secrets.AddFields(d.wanted.body, path)
		}
		if err != nil {
			d.fail("bad-annotation", fieldpath.Path{"metadata", "annotations", annotation.MutationKey}, "%v", err)
		}
	}
	d.bodies.Finish(ctx, d.Subject(), d.wanted.body)
	d.markApplied(d.wanted.body)
	d.markPendingConfig(ctx, d.wanted.body)
	d.noteSensitivePlaces()
	d.wanted.encoded = object.Encode(d.wanted.body)
	d.Body = []byte(d.wanted.encoded)
	d.checkReserved()
	if len(d.Feeds) > 0 {
		d.late()
		if d.IsSecret() {
			d.Secrets.AddObject(d.wanted.body)
		}
	}
}

// noteSensitivePlaces records where the body has sensitive values, and where the live object still has earlier ones.
func (d describer) noteSensitivePlaces() {
	if d.IsSecret() {
		return
	}
	d.Entry.Hidden, d.Entry.WasHidden = d.Secrets.Sensitive().Places(d.wanted.body), ""
	if !d.Named() && d.Entry.Hidden != "" {
		fieldpath.Put(d.wanted.body, fieldpath.Path{"metadata", "annotations", secret.PlacesKey}, d.Entry.Hidden)
	}
	if previous := d.previous[d.ID()]; d.Live != nil && previous.Hidden+previous.WasHidden != "" {
		live, current := d.Live.Map(), strings.Split(d.Entry.Hidden, "\n")
		stays := func(place string) bool { return !slices.Contains(current, place) && secret.Has(live, place) }
		d.Entry.WasHidden = secret.PlacesWhere(stays, previous.Hidden, previous.WasHidden)
	}
}

// markApplied makes sure that an apply leaves a trace. The server records no manager for a body that sets no field, such
// as a bare ServiceAccount, and a later kx delete could not tell it from someone else's. An empty map is a field.
func (d describer) markApplied(body map[string]any) {
	if d.Named() || slices.ContainsFunc(slices.Collect(maps.Keys(body)), func(key string) bool {
		return key != "apiVersion" && key != "kind" && key != "metadata"
	}) {
		return
	}
	content := fieldpath.Clone(body)
	d.StripBookkeeping(content)
	if len(content) == 0 {
		fieldpath.Put(body, fieldpath.Path{"metadata", "labels"}, map[string]any{})
	}
}

// checkReserved refuses an object that would overwrite an inventory, a revision or a lock.
func (d describer) checkReserved() {
	if d.Named() && d.Installation.Reserves(d.ID()) || installation.IsStorage(d.wanted.encoded) || installation.IsStorage(d.Live) {
		d.fail("reserved-object", nil, "kx keeps an installation's inventory, history or lease in this object; take it out of the input, or rename it")
	}
}
