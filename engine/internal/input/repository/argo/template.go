package argo

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// templates fills in the texts of an ApplicationSet: as Go templates, or by replacing each {{name}}.
type templates struct {
	isGo  bool
	texts func() *render.Texts
}

func templatesOf(ctx context.Context, o gitops.Object) templates {
	return templates{isGo: isTrue(o.Spec("goTemplate")), texts: sync.OnceValue(func() *render.Texts {
		var options []string
		for _, option := range o.Spec("goTemplateOptions").Elements() {
			// text/template panics on any other.
			if slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option.Text()) {
				options = append(options, option.Text())
			}
		}
		return render.NewTexts(ctx, functions(), options...)
	})}
}

// functions are Sprig's without those that read the machine, and Argo CD's own.
func functions() template.FuncMap {
	f := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(f, name)
	}
	f["normalize"], f["slugify"] = normalize, slugify
	f["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	f["fromYaml"] = func(text string) (value map[string]any, err error) {
		err = yaml.Unmarshal([]byte(text), &value)
		return value, err
	}
	f["fromYamlArray"] = func(text string) (value []any, err error) {
		err = yaml.Unmarshal([]byte(text), &value)
		return value, err
	}
	return f
}

var (
	notInDNSName = regexp.MustCompile(`[^-a-z0-9.]`)
	separators   = regexp.MustCompile(`[-.]+`)
	tag          = regexp.MustCompile(`(?s)\{\{(.*?)\}\}`)
)

func normalize(name string) string {
	name = notInDNSName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), 253)], "-.")
}

// slugify takes a name, after an optional length and an optional choice of whether to cut only between words.
func slugify(args ...any) (string, error) {
	length, betweenWords, name := 50, true, ""
	for _, arg := range args {
		switch arg := arg.(type) {
		case int:
			length = arg
		case bool:
			betweenWords = arg
		case string:
			name = arg
		default:
			return "", errors.New("it takes a length, a boolean and a text")
		}
	}
	name = separators.ReplaceAllString(normalize(name), "-")
	if length <= 0 || len(name) <= length {
		return name, nil
	}
	if end := strings.LastIndexByte(name[:length+1], '-'); betweenWords && end > 0 {
		length = end
	}
	return name[:length], nil
}

func (t templates) text(text string, p parameters) (string, error) {
	switch {
	case !strings.Contains(text, "{{"):
		return text, nil
	case t.isGo:
		return t.texts().Fill(text, p)
	}
	return tag.ReplaceAllStringFunc(text, func(match string) string {
		if value, ok := p[strings.TrimSpace(match[2:len(match)-2])].(string); ok {
			return value
		}
		return match
	}), nil
}

// fill fills in every key and text of a value. Beside an error it returns the field that has it.
func (t templates) fill(value object.JSON, p parameters) (_ object.JSON, failed fieldpath.Path, err error) {
	switch value.Type() {
	case object.String:
		text, err := t.text(value.Text(), p)
		return object.Quote(text), nil, err
	case object.Array:
		elements := value.List()
		for i := range elements {
			if elements[i], failed, err = t.fill(elements[i], p); err != nil {
				return nil, gitops.Below(fieldpath.Path{i}, failed...), err
			}
		}
		return object.NewArray(elements), nil, nil
	case object.Mapping:
		filled := object.JSON("{}")
		for key, member := range value.Members() {
			name, err := t.text(key.Text(), p)
			if err == nil {
				member, failed, err = t.fill(member, p)
			}
			if err == nil {
				filled, err = filled.Set(member, name)
			}
			if err != nil {
				return nil, gitops.Below(fieldpath.Path{key.Text()}, failed...), err
			}
		}
		return filled, nil, nil
	}
	return value, nil, nil
}
