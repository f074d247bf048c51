package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// Restored is the bundle that a revision comes to.
type Restored struct {
	*Bundle
	// Files names the file that each object came from, in its source's folder.
	Files map[*manifest.Object]string
	Lost  []LostObject
}

// LostObject is an object of a revision whose body could not be read.
type LostObject struct {
	Ref           object.Ref
	Source, Cause string
}

// Finding warns that the object is left out.
func (o LostObject) Finding() manifest.Finding {
	return manifest.Finding{Rule: "irreversible", Severity: manifest.Warning, Object: &o.Ref, Message: "it is left out, since " + o.Cause}
}

// Restore makes a bundle of a revision's content. label stands for its file in messages, and like gives the
// installation's name and namespace.
func Restore(content installation.Content, label string, like *Bundle) (*Restored, error) {
	layout := content.Layout
	b := &Restored{Files: map[*manifest.Object]string{}, Bundle: &Bundle{
		Name: like.Name, Namespace: like.Namespace, Environment: like.Environment, History: cmp.Or(like.History, &layout.Keep),
		DependsOn: layout.DependsOn, Charts: layout.Charts, LintOff: layout.LintOff, Outputs: OutputDefinitions(layout.Outputs),
		Timeouts: layout.Timeouts, Health: layout.Health, Secrets: like.Secrets,
	}}
	sources := map[string]bool{}
	var objects []*manifest.Object
	for _, m := range content.Manifests {
		for _, value := range m.Sensitive {
			b.Secrets.AddSensitive(value)
		}
		if m.Chart {
			continue
		}
		sources[m.Source] = true
		if m.Body == nil {
			cause := fmt.Sprintf("%s keeps it in namespace %s and kx cannot read %v", label, m.Store, content.Lost[m.Store])
			b.Lost = append(b.Lost, LostObject{m.Ref, m.Source, cause})
			continue
		}
		body, err := object.Parse(m.Body)
		var o *manifest.Object
		if err == nil {
			o, err = manifest.Create("", body, manifest.Position{File: label}, m.Source)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: %s: %w", label, m.Ref, err)
		}
		if o.IsSecret() {
			b.Secrets.AddObject(o.Map())
		}
		b.Secrets.RestoreFields(body, m.Masked...)
		objects, b.Files[o] = append(objects, o), m.File
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		b.Sources = append(b.Sources, Origin{Name: name})
	}
	// A stored body has its namespace, unless it is a hook in reserve or waits for its kind.
	b.Objects = b.SetHooksAside(objects, func(o *manifest.Object) object.ID {
		id := o.ID()
		id.Namespace = cmp.Or(id.Namespace, like.Namespace)
		return id
	})
	return b, nil
}

// OutputDefinitions returns stored outputs as kx.yaml would give them.
func OutputDefinitions(outputs []installation.Output) (definitions []project.Output) {
	for _, stored := range outputs {
		definitions = append(definitions, project.Output{
			Name: stored.Name, Group: stored.Group, JSONPath: stored.JSONPath,
			From: object.Ref{Kind: stored.Kind, Namespace: stored.Namespace, Name: stored.Object},
		})
	}
	return definitions
}
