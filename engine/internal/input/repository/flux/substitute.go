package flux

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// variables are those of a Kustomization's postBuild. One that only the cluster knows stays in the object as ${NAME}, a
// placeholder that lint does not judge.
type variables struct {
	values map[string]string
	// open says that a ConfigMap or Secret is not in the repository, so that the cluster may have any other variable.
	open bool
	// always is the strategy that substitutes even if there is no variable.
	always bool
}

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alnum:]]*$`)

func readVariables(d *gitops.Delivery, cluster gitops.Cluster) variables {
	postBuild := d.Owner.Spec("postBuild")
	v := variables{values: map[string]string{}, always: postBuild.Get("substituteStrategy").Is("Always")}
	set := func(name, value string, field fieldpath.Path) {
		if !variableName.MatchString(name) {
			d.Findings = append(d.Findings, d.Owner.Finding(manifest.Error, source.Rule, field,
				"%q cannot name a variable, so Flux builds nothing; use only letters, digits and \"_\"", name))
		}
		v.values[name] = strings.ReplaceAll(value, "\n", "")
	}
	for i := range postBuild.Get("substituteFrom").Elements() {
		field := fieldpath.Path{"spec", "postBuild", "substituteFrom", i}
		holder, found := referenced(d, cluster, field)
		if !found {
			v.open = true
			continue
		}
		entries := gitops.Entries(holder.Object)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			entry := entries[name]
			if entry.Sealed {
				entry.Text = "${" + name + "}"
			} else if holder.IsSecret() {
				d.Sensitive = append(d.Sensitive, entry.Text)
			}
			set(name, entry.Text, field)
		}
	}
	for key, value := range postBuild.Get("substitute").Members() {
		text := value.Text()
		if value.Type() != object.String { // lint reports that, and the value then causes no second finding
			text = "${" + key.Text() + "}"
		}
		set(key.Text(), text, fieldpath.Path{"spec", "postBuild", "substitute", key.Text()})
	}
	d.Inputs = append(d.Inputs, v.values, v.open)
	return v
}

const optOut = "kustomize.toolkit.fluxcd.io/substitute"

// step has the values as its settings, so that running it with stand-ins shows which fields a Secret's values reach.
func (v variables) step() project.Step {
	with, _ := object.Marshal(v.values) // strings always can be
	return project.Step{Name: "postBuild", With: with, Edit: func(with object.JSON, objects []*manifest.Object) ([]object.JSON, manifest.Findings) {
		given := variables{values: map[string]string{}, open: v.open, always: v.always}
		for name, value := range with.Members() {
			given.values[name.Text()] = value.Text()
		}
		return gitops.EachObject("", given.apply).Edit(nil, objects)
	}}
}

func (v variables) apply(o *manifest.Object) (object.JSON, manifest.Findings) {
	body := o.Body()
	if len(v.values) == 0 && !v.open && !v.always || !bytes.ContainsRune(body, '$') || body.Label(optOut) == "disabled" || body.Annotation(optOut) == "disabled" {
		return body, nil
	}
	substituted, undefined, err := v.substitute(body)
	if err != nil {
		return body, manifest.Findings{o.Errorf(source.Rule, v.failingField(o), "Flux cannot substitute the variables here: %v; write $${ for a ${ that is meant as text", err)}
	}
	var findings manifest.Findings
	for _, name := range undefined {
		findings = append(findings, o.Warnf(gitops.RuleUndefinedVariable, firstField(o, func(text string) bool { return strings.Contains(text, "${"+name) }),
			"the Kustomization has no variable %s, so Flux fails, or before 2.9 leaves it empty; define it, or write $${%s} to keep the text", name, name))
	}
	return substituted.OrderLike(body), findings
}

// errNotYAML stands for the parser's own error, which could quote a Secret's value.
var errNotYAML = errors.New("the result is not valid YAML")

// withDefault matches the start of a variable that has a default, and the escape that must not be taken for one.
var withDefault = regexp.MustCompile(`\$\$|\$\{(\w+)(:?[-=])`)

// unsetName takes the place of a variable whose default is to be used.
const unsetName = "kx_unset_variable"

// substitute works on the object's YAML as Flux does, so that "${PORT}" becomes a number just as it does there.
func (v variables) substitute(body object.JSON) (_ object.JSON, undefined []string, _ error) {
	text, err := yaml.JSONToYAML(body)
	if err != nil {
		return nil, nil, err
	}
	text = withDefault.ReplaceAllFunc(text, func(match []byte) []byte {
		parts := withDefault.FindSubmatch(match)
		if _, defined := v.values[string(parts[1])]; defined || parts[1] == nil {
			return match
		}
		return append([]byte("${"+unsetName), parts[2]...)
	})
	substituted, err := envsubst.Eval(string(text), func(name string) (string, bool) {
		value, defined := v.values[name]
		switch {
		case defined || name == unsetName:
		case v.open:
			value = "${" + name + "}"
		case !slices.Contains(undefined, name):
			undefined = append(undefined, name)
		}
		return value, true
	})
	if err != nil {
		return nil, nil, err
	}
	documents, findings := manifest.File{}.Documents([]byte(substituted))
	if findings.Err() != nil || len(documents) != 1 {
		return nil, nil, errNotYAML
	}
	return documents[0].Value, undefined, nil
}

// failingField finds the text that cannot be substituted.
func (v variables) failingField(o *manifest.Object) fieldpath.Path {
	return firstField(o, func(text string) bool {
		_, _, err := v.substitute(object.Encode(map[string]any{"key": text}))
		return err != nil
	})
}

func firstField(o *manifest.Object, matches func(text string) bool) (found fieldpath.Path) {
	fieldpath.EachLeaf(o.Map(), func(path fieldpath.Path, value any) {
		if text, _ := value.(string); found == nil && strings.Contains(text, "${") && matches(text) {
			found = slices.Clone(path)
		}
	})
	return found
}
