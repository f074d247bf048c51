package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// proof is the outcome of comparing a source with Helm's manifest.
type proof struct {
	// differences has a line for each field that differs. redrawn names those that differ only because the chart makes
	// them anew on each rendering, which no project could mend.
	differences, redrawn []string
	// effective are the values with the chart's defaults. They are also set beside an error, if the chart could be loaded.
	effective map[string]any
}

// compare renders a source as an adoption would, from the files that were written, and compares that with Helm's manifest.
func (im *importer) compare(ctx context.Context, record *chart.HelmRecord, s project.Source, secretValues map[string]any) (p proof, _ error) {
	c := comparison{namespace: record.Namespace, secrets: &secret.Set{}, live: func(o *manifest.Object, id object.ID) (live object.JSON) {
		if resource := im.cluster.API.Find(o.Ref().APIVersion, id.Kind); resource != nil {
			live, _ = im.cluster.Reader.Get(ctx, kube.Target{Resource: resource, Namespace: id.Namespace, Name: id.Name}) // the difference then stands
		}
		return live
	}}
	addSensitive(c.secrets, secretValues)
	installed, err := record.Objects()
	if err != nil {
		return p, err
	}
	rendered, effective, err := im.render(ctx, s, c.secrets)
	for _, o := range slices.Concat(installed, rendered) {
		if o.IsSecret() {
			c.secrets.AddObject(o.Map())
		}
	}
	if err != nil {
		return proof{effective: effective}, errors.New(c.secrets.Text(err.Error()))
	}
	c.again = sync.OnceValue(func() map[object.ID]*manifest.Object {
		again, _, _ := im.render(ctx, s, c.secrets) // the differences then stand
		return c.byID(again)
	})
	p = c.compare(installed, rendered)
	p.effective = effective
	return p, ctx.Err()
}

// render returns the objects of a source that Helm would list in its manifest, which has neither hooks nor the crds folder.
func (im *importer) render(ctx context.Context, s project.Source, secrets *secret.Set) (_ []*manifest.Object, effective map[string]any, _ error) {
	release := chart.Open(ctx, s, chart.Surroundings{
		Options: chart.Options{Cluster: func() (chart.Cluster, error) { return im.cluster, nil }}, Load: im.load, Secrets: secrets,
		Installation: installation.Ref{Name: im.projectName, Namespace: im.projectNamespace},
		// Nothing that the chart reads is shown unmasked. The plan asks for the consent that the project needs.
		SecretAccess: (&project.Project{ReadSecrets: []string{"*/*"}}).SecretAccess(s.Helm.Namespace),
	})
	objects, findings := release.Objects(ctx, nil)
	if release.Loaded == nil {
		return nil, nil, findings.Err()
	}
	configured := release.Loaded.Configured
	objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool { return render.IsHook(o) || slices.Contains(configured.CRDs(), o) })
	return objects, configured.Values, findings.Err()
}

func addSensitive(secrets *secret.Set, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			addSensitive(secrets, member)
		}
	case []any:
		for _, element := range value {
			addSensitive(secrets, element)
		}
	case string, int64, float64:
		secrets.AddSensitive(fmt.Sprint(value))
	}
}

// comparison compares the objects of one release.
type comparison struct {
	namespace string
	secrets   *secret.Set
	// live returns an object as the cluster has it, or nil.
	live func(*manifest.Object, object.ID) object.JSON
	// again returns the objects of a second rendering.
	again func() map[object.ID]*manifest.Object
}

// fluxLabel starts the names of the labels that Flux adds to each object, and that should go when Flux does.
const fluxLabel = "metadata" + fields.Step + "labels" + fields.Step + "helm.toolkit.fluxcd.io/"

func (c comparison) compare(installed, rendered []*manifest.Object) (p proof) {
	before, after := c.byID(installed), c.byID(rendered)
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, id := range slices.SortedFunc(maps.Keys(both), func(a, b object.ID) int { return strings.Compare(a.String(), b.String()) }) {
		name := both[id].Ref().String()
		switch {
		case after[id] == nil:
			p.differences = append(p.differences, name+": only Helm has it")
		case before[id] == nil:
			p.differences = append(p.differences, name+": only the project has it")
		default:
			c.compareFields(&p, id, before[id], after[id])
		}
	}
	return p
}

func (c comparison) byID(objects []*manifest.Object) map[object.ID]*manifest.Object {
	indexed := map[object.ID]*manifest.Object{}
	for _, o := range objects {
		id := o.ID()
		if id.Namespace == "" {
			id.Namespace = c.namespace
		}
		indexed[id] = o
	}
	return indexed
}

// compareFields leaves out a field that is rendered as the cluster has it now, such as a password that was rotated.
func (c comparison) compareFields(p *proof, id object.ID, installed, rendered *manifest.Object) {
	before, after := fields.Texts(fields.Of(id, installed.Body())), fields.Texts(fields.Of(id, rendered.Body()))
	both := maps.Clone(before)
	maps.Copy(both, after)
	differs := func(a, b map[fields.Place]string, place fields.Place) bool {
		first, inFirst := a[place]
		second, inSecond := b[place]
		return first != second || inFirst != inSecond
	}
	places := slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(place fields.Place) bool {
		return !differs(before, after, place) || strings.HasPrefix(place.Name(), fluxLabel) || place.Name() == "metadata"+fields.Step+"namespace"
	})
	if len(places) == 0 {
		return
	}
	if live := c.live(rendered, id); live != nil {
		now := fields.Texts(fields.Of(id, live))
		places = slices.DeleteFunc(places, func(place fields.Place) bool { return !differs(now, after, place) })
	}
	second := after
	if again := c.again()[id]; again != nil {
		second = fields.Texts(fields.Of(id, again.Body()))
	}
	for _, place := range places {
		field := rendered.Ref().String() + ": " + strings.ReplaceAll(place.Name(), fields.Step, ".")
		switch {
		case differs(after, second, place):
			p.redrawn = append(p.redrawn, field)
		case fields.IsSecret(id):
			p.differences = append(p.differences, field+": the values differ")
		default:
			p.differences = append(p.differences, field+": "+c.describe(before, after, place))
		}
	}
}

// checksum matches a hash, which tells a reader nothing, and lets anyone test guesses at a password.
var checksum = regexp.MustCompile(`^[0-9a-f]{32,}$`)

// describe shows the first line in which the two texts differ.
func (c comparison) describe(before, after map[fields.Place]string, place fields.Place) string {
	old, wasThere := before[place]
	next, isThere := after[place]
	// A value of Helm's that differs from a secret one is likely its former value.
	if c.secrets.Contains(old) || c.secrets.Contains(next) || checksum.MatchString(old) || checksum.MatchString(next) {
		return "the values differ"
	}
	oldLines, nextLines := strings.Split(old, "\n"), strings.Split(next, "\n")
	for len(oldLines) > 1 && len(nextLines) > 1 && oldLines[0] == nextLines[0] {
		oldLines, nextLines = oldLines[1:], nextLines[1:]
	}
	show := func(line string, present bool) string {
		if !present {
			return "nothing"
		}
		return fmt.Sprintf("%.120q", line)
	}
	return fmt.Sprintf("Helm has %s, and the project gives %s", show(oldLines[0], wasThere), show(nextLines[0], isThere))
}
