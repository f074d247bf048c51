package chart

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

const hookAnnotation = "helm.sh/hook"

// occasion is what a chart is told about its release and the cluster.
type occasion struct {
	revision int
	upgrade  bool
	// hiddenAPIs are served, but the chart is not told so.
	hiddenAPIs []string
	// past, if set, gives what lookup is to find in place of a live object, which may be nil for nothing.
	past func(id object.ID, live object.JSON) (object.JSON, bool)
	// now is the present if it is zero.
	now time.Time
}

// rendering is one run of a chart's templates.
type rendering struct {
	occasion
	apis  []string
	view  *view
	draws []draw
	// objects has those of crds/ first, and the hooks last.
	objects  []*manifest.Object
	findings manifest.Findings
	notes    string
	// digest is that of the objects' text.
	digest string
}

// render runs the templates. Also beside an error it returns what they drew and looked up.
func (r *Release) render(ctx context.Context, on occasion, from supply) (*rendering, error) {
	out, files, err := r.execute(ctx, r.loaded.instrumented, on, from)
	if lost, ok := errors.AsType[lostKeyError](err); ok {
		// A new authority makes all of its certificates new, so that they still fit together.
		from.queues = maps.Clone(from.queues)
		for call, queue := range from.queues {
			if i := slices.IndexFunc(queue, func(d draw) bool { return d.Value == lost.authority }); i >= 0 {
				from.queues[call] = slices.Replace(slices.Clone(queue), i, i+1, draw{})
				return r.render(ctx, on, from)
			}
		}
		return out, err
	}
	if err != nil && ctx.Err() == nil && !isLimit(err) {
		// Only the templates as they were written give the right line in the message.
		if _, _, exact := r.execute(ctx, r.loaded.chart, on, supplyOf(out.draws)); exact != nil {
			err = exact
		}
	}
	if err != nil {
		return out, err
	}
	return out, r.collect(out, files)
}

func (r *Release) execute(ctx context.Context, chart *helm.Chart, on occasion, from supply) (*rendering, map[string]string, error) {
	out := &rendering{occasion: on, apis: r.visibleAPIs(on.hiddenAPIs), view: &view{release: r, past: on.past}}
	if wanted := chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, r.served.version.String()) {
		return out, nil, fmt.Errorf("it needs Kubernetes %s, not %s", wanted, r.served.version.Version)
	}
	watchdog := newWatchdog(ctx)
	generator := &generator{supply: from, watchdog: watchdog, now: on.now, counts: map[string]int{}}
	if on.now.IsZero() {
		generator.now = time.Now()
	}
	functions := watchdog.functions()
	maps.Copy(functions, generator.functions())
	functions["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		return out.view.lookup(ctx, apiVersion, kind, namespace, name)
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = r.served.version, out.apis
	files, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, chart, common.Values{
		"Capabilities": capabilities,
		// Templates may change the values.
		"Values": common.Values(fieldpath.Clone(r.loaded.values)),
		"Release": map[string]any{
			"Name": r.name, "Namespace": r.namespace, "Service": "Helm",
			"Revision": on.revision, "IsUpgrade": on.upgrade, "IsInstall": !on.upgrade,
		},
	})
	out.draws = generator.draws
	if watchdog.stopped != nil {
		err = watchdog.stopped
	}
	return out, files, err
}

// collect reads the objects from the templates' output, and puts them in the order in which Helm prints them.
func (r *Release) collect(out *rendering, files map[string]string) error {
	out.notes = files[path.Join(r.loaded.chart.Name(), "templates", "NOTES.txt")]
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	names, hash, size := slices.Sorted(maps.Keys(files)), sha256.New(), 0
	for _, name := range names {
		if size += len(files[name]); size > maxOutput {
			return limitError(fmt.Sprintf("its output is larger than the limit of %d MiB, which %s goes over", maxOutput>>20, name))
		}
	}
	objects, findings := make([][]*manifest.Object, len(names)), make([]manifest.Findings, len(names))
	parallel.For(len(names), func(i int) { objects[i], findings[i] = r.parse(names[i], files[names[i]]) })
	rendered := slices.Concat(objects...)
	slices.SortStableFunc(rendered, installOrder)
	out.objects, out.findings = slices.Concat(r.loaded.crds, rendered), slices.Concat(r.loaded.crdFindings, slices.Concat(findings...))
	for _, o := range out.objects {
		hash.Write(o.JSON())
	}
	out.digest = hex.EncodeToString(hash.Sum(nil))
	return nil
}

func installOrder(a, b *manifest.Object) int {
	rank := func(o *manifest.Object) int {
		rank := slices.Index(releaseutil.InstallOrder, o.Ref().Kind)
		if rank < 0 {
			rank = len(releaseutil.InstallOrder)
		}
		if isHook(o) {
			rank += 1000
		}
		return rank
	}
	if difference := rank(a) - rank(b); difference != 0 {
		return difference
	}
	return strings.Compare(a.Ref().Kind, b.Ref().Kind)
}

func isHook(o *manifest.Object) bool {
	_, found := o.Annotation(hookAnnotation)
	return found
}

// parse reads one file of a chart's output. name starts with the chart's name.
func (r *Release) parse(name, text string) (objects []*manifest.Object, findings manifest.Findings) {
	file := r.file(r.loaded, name)
	// Helm's splitter also cuts where a trimmed line break has joined "---" to the next word.
	documents := releaseutil.SplitManifests(text)
	keys := slices.Collect(maps.Keys(documents))
	slices.SortFunc(keys, func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
	for _, key := range keys {
		document := documents[key]
		// Helm adds a line break, which matters only to a block that keeps its last ones.
		if !strings.HasSuffix(document, "\n") || strings.Contains(document, "|+") || strings.Contains(document, ">+") {
			document += "\n"
		}
		parsed, problems := file.Parse([]byte("# Source: " + name + "\n" + document))
		objects, findings = append(objects, parsed...), append(findings, problems...)
	}
	return objects, findings
}

// idOf returns the identity that an object of the chart has in the cluster.
func (r *Release) idOf(o *manifest.Object) object.ID { return r.placed(o, r.namespace) }

func (r *Release) placed(o *manifest.Object, namespace string) object.ID {
	id := o.ID()
	namespaced, known := kinds.Namespaced(id.Group, id.Kind)
	if !known && r.cluster != nil {
		namespaced, known = r.cluster.API.Scope(id.Group, id.Kind)
	}
	if known && !namespaced {
		id.Namespace = ""
	} else if id.Namespace == "" {
		id.Namespace = namespace
	}
	return id
}

// keyOf spells an identity in one word, as the memory stores it.
func keyOf(id object.ID) string { return id.Group + "/" + id.Kind + "/" + id.Namespace + "/" + id.Name }

// edited returns an object with another body. The chart's edits leave an object's identity alone, so they cannot fail.
func edited(o *manifest.Object, body object.JSON) *manifest.Object {
	changed, _ := o.Edit("helm", body)
	return changed
}
