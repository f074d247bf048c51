package render

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// Input is all that a chart can learn of the world, beside its values.
type Input struct {
	Release     Release
	KubeVersion common.KubeVersion
	// APIs are each a group/version or a group/version/Kind.
	APIs []string
	// Lookup is the template function of that name. If it is nil, nothing is found.
	Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)
	// Generate answers each call of a function that gives another result every time. If it is nil, all are new.
	Generate func(Call) (Value, error)
	// Only, if set, picks the templates to execute by their names, such as "web/templates/service.yaml".
	Only func(template string) bool
}

// Release is what templates know as .Release.
type Release struct {
	Name, Namespace string
	Revision        int
	Upgrade         bool
}

// Output is the result of a rendering.
type Output struct {
	// Objects has those of crds/ first, then the others in Helm's order, and the hooks last.
	Objects []*manifest.Object
	// Findings are about output that is no valid object.
	Findings manifest.Findings
	Notes    string
	// Digest is that of the objects' text.
	Digest string
}

// Render runs the templates. An error of Input.Lookup or Input.Generate is wrapped in the one that it returns.
func (c *Configured) Render(ctx context.Context, in Input) (*Output, error) {
	if wanted := c.Helm.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, in.KubeVersion.String()) {
		return nil, fmt.Errorf("it needs Kubernetes %s, not %s", wanted, in.KubeVersion.Version)
	}
	scopes, err := c.scopes(ctx, in)
	if err != nil {
		return nil, err
	}
	x := &execution{limits: newLimits(ctx), tpls: map[string]parsed{}}
	x.set = template.New(tplName).Option("missingkey=zero").Funcs(x.functions(in, c.knowsFloats))
	for _, t := range c.templates {
		t.addTo(x.set)
	}
	var outputs []file
	size := 0
	for _, t := range c.templates {
		if isPartial(t.name) || in.Only != nil && !in.Only(t.name) {
			continue
		}
		scope := scopes[t.basePath]
		scope["Template"] = common.Values{"Name": t.name, "BasePath": t.basePath}
		text, err := x.execute(x.set.Lookup(t.name), scope)
		size += len(text)
		if err == nil && size > maxText {
			err = LimitError(fmt.Sprintf("its output is larger than the limit of %d MiB", maxText>>20))
		}
		if err != nil {
			return nil, explain(t.name, err)
		}
		outputs = append(outputs, file{t.name, withoutNoValue(text)})
	}
	return c.collect(outputs), nil
}

// tplName is what messages call the text that a template gives to tpl.
const tplName = "tpl"

// execution is one run of a chart's templates.
type execution struct {
	limits *limits
	// set has the named templates. While tpl runs a text that defines some, it has those too.
	set  *template.Template
	tpls map[string]parsed
}

// functions returns all that templates can call.
func (x *execution) functions(in Input, knowsFloats bool) template.FuncMap {
	functions := sharedFunctions()
	maps.Copy(functions, generatingFunctions(in.Generate))
	maps.Copy(functions, numberFunctions(knowsFloats))
	maps.Copy(functions, template.FuncMap{"include": x.include, "tpl": x.tpl})
	if in.Lookup != nil {
		functions["lookup"] = in.Lookup
	}
	return x.limits.guard(functions)
}

func (x *execution) execute(t *template.Template, data any) (string, error) {
	x.limits.enter()
	defer x.limits.leave()
	out := &output{limits: x.limits}
	err := t.Execute(out, data)
	// Each level of a deep recursion would add to the message.
	if limit, ok := errors.AsType[LimitError](err); ok {
		return "", limit
	}
	return out.text.String(), err
}

func (x *execution) include(name string, data any) (string, error) {
	t := x.set.Lookup(name)
	if t == nil {
		return "", fmt.Errorf("no template %q is defined", name)
	}
	return x.execute(t, data)
}

func (x *execution) tpl(text string, data any) (string, error) {
	if !strings.Contains(text, "{{") {
		return withoutNoValue(text), nil
	}
	p, known := x.tpls[text]
	if !known {
		// A parse tree is many times larger than its text.
		x.limits.count(len(text) * 100)
		p = parseTemplate(file{tplName, text})
		x.tpls[text] = p
	}
	if p.err != nil {
		return "", p.err
	}
	if len(p.trees) > 1 {
		outer := x.set
		defer func() { x.set = outer }()
		x.set = template.Must(outer.Clone()).Option("missingkey=zero")
		p.addTo(x.set)
	}
	t := x.set.New(tplName)
	t.Tree = p.trees[tplName]
	result, err := x.execute(t, data)
	return withoutNoValue(result), err
}

// withoutNoValue removes what Go prints for a missing value, as Helm does.
func withoutNoValue(text string) string { return strings.ReplaceAll(text, "<no value>", "") }

// failure is a chart's own message, from fail or required.
type failure string

func (f failure) Error() string { return string(f) }

// explain words the error of a template as Helm does: with the place in that template, and the innermost cause.
func explain(name string, err error) error {
	outer, isExec := errors.AsType[template.ExecError](err)
	if !isExec {
		return fmt.Errorf("%s: %w", name, err)
	}
	place, _, _ := strings.Cut(strings.TrimPrefix(outer.Error(), "template: "), ": ")
	if message, ok := errors.AsType[failure](err); ok {
		return fmt.Errorf("execution error at (%s): %w", place, message)
	}
	inner := outer
	for deeper, ok := inner, true; ok; deeper, ok = errors.AsType[template.ExecError](deeper.Err) {
		inner = deeper
	}
	if inner.Error() == outer.Error() {
		return outer
	}
	return fmt.Errorf("%s, by way of %w", place, inner)
}
