package render

import (
	"context"
	"fmt"
	"text/template"
)

// Texts fills in Go templates that are in no chart, within the limits that a chart has. It is for one goroutine.
type Texts struct {
	limits *limits
	base   *template.Template
}

// NewTexts takes the templates' functions, which it changes, and the options of text/template.
func NewTexts(ctx context.Context, functions template.FuncMap, options ...string) *Texts {
	l := newLimits(ctx)
	functions["print"], functions["printf"], functions["println"] = fmt.Sprint, fmt.Sprintf, fmt.Sprintln
	return &Texts{limits: l, base: template.New("").Funcs(l.guard(functions)).Option(options...)}
}

// Fill runs one template.
func (t *Texts) Fill(text string, data any) (string, error) {
	set, err := template.Must(t.base.Clone()).Parse(text) // Clone never fails in text/template
	if err != nil {
		return "", err
	}
	for _, defined := range set.Templates() {
		instrument(defined.Root)
	}
	out := &output{limits: t.limits}
	err = set.Execute(out, data)
	return out.text.String(), err
}
