package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/transforms"
)

func parseSteps(flag string, texts []string) (steps []engine.Step, _ error) {
	for _, text := range texts {
		step, err := parseStep(text)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, step.Use, err)
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// parseStep reads USE[,key=value...]. A key that is given twice becomes a list.
func parseStep(text string) (engine.Step, error) {
	use, settings, _ := strings.Cut(text, ",")
	step := engine.Step{Use: use, With: map[string]any{}}
	if use == "" {
		return step, errors.New("name a built-in, a script (.py, .ts, .js, .star) or a .wasm file")
	}
	_, isBuiltin := transforms.Builtins()[use]
	for _, setting := range splitSettings(settings) {
		key, value, ok := strings.Cut(setting, "=")
		key = strings.TrimSpace(key)
		scope, part, _ := strings.Cut(key, ".")
		var err error
		switch {
		case !ok || key == "":
			err = errors.New("after the name come settings, each as key=value")
		case scope == "select" && !strings.Contains(key, "/") || strings.HasPrefix(key, "select.labels."):
			step.Select, err = withPart(step.Select, part, value)
		case scope == "exclude" && !strings.Contains(key, "/") || strings.HasPrefix(key, "exclude.labels."):
			step.Exclude, err = withPart(step.Exclude, part, value)
		case scope == "allow" && part != "" && !isBuiltin:
			step.Allow, err = withAllowed(step.Allow, part, value)
		case key == "enforce" && !isBuiltin && (value == "true" || value == "false"):
			step.Enforce, step.Ignorable, step.With[key] = value == "true", value == "false", value
		case key == "protocol" && !isBuiltin:
			step.Protocol = value
		case key == "sha256" && !isBuiltin:
			step.SHA256 = value
		case key == "files" && !isBuiltin && namesFile(value):
			// It stays a setting too, since a guest may have one of that name.
			step.Files, step.With[key] = append(step.Files, value), appendSetting(step.With[key], value)
		default:
			step.With[key] = appendSetting(step.With[key], value)
		}
		if err != nil {
			return step, err
		}
	}
	return step, nil
}

func withAllowed(a *engine.Allow, part, value string) (*engine.Allow, error) {
	if a == nil {
		a = &engine.Allow{}
	}
	list := map[string]*[]string{"write": &a.Write, "create": &a.Create, "drop": &a.Drop, "risks": &a.Risks}[part]
	switch {
	case list != nil:
		*list = append(*list, value)
	case part == "secrets" && (value == "true" || value == "false"):
		a.Secrets = value == "true"
	default:
		return nil, errors.New("an allow has write, create, drop, risks and secrets, as in allow.write=metadata.labels or allow.secrets=true")
	}
	return a, nil
}

func namesFile(value string) bool {
	info, err := os.Stat(value)
	return err == nil && info.Mode().IsRegular()
}

func appendSetting(earlier any, value string) any {
	switch earlier := earlier.(type) {
	case string:
		return []string{earlier, value}
	case []string:
		return append(earlier, value)
	}
	return value
}

// splitSettings cuts at each comma that starts another key=value. One that is escaped with a backslash, or stands
// inside brackets or braces, belongs to the value.
func splitSettings(text string) (settings []string) {
	text = strings.TrimSuffix(text, ",")
	if text == "" {
		return nil
	}
	start, depth := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth = max(depth-1, 0)
		case ',':
			next, _, _ := strings.Cut(text[i+1:], ",")
			if depth == 0 && !strings.HasSuffix(text[:i], `\`) && strings.Contains(next, "=") {
				settings, start = append(settings, text[start:i]), i+1
			}
		}
	}
	settings = append(settings, text[start:])
	for i, setting := range settings {
		settings[i] = strings.ReplaceAll(setting, `\,`, ",")
	}
	return settings
}

func withPart(s *engine.Selector, part, value string) (*engine.Selector, error) {
	if s == nil {
		s = &engine.Selector{Labels: map[string]string{}}
	}
	if label, ok := strings.CutPrefix(part, "labels."); ok {
		s.Labels[label] = value
		return s, nil
	}
	if label, glob, ok := strings.Cut(value, "="); ok && part == "labels" {
		s.Labels[label] = glob
		return s, nil
	}
	if part == "group" && value == "" {
		value = "core"
	}
	field := map[string]*string{"group": &s.Group, "kind": &s.Kind, "name": &s.Name, "namespace": &s.Namespace}[part]
	switch {
	case field == nil:
		return nil, fmt.Errorf("a selector has group, kind, name, namespace and labels.KEY, as in select.kind=Job; not %q", part)
	case value == "":
		return nil, fmt.Errorf("the selector's %s is empty; is a shell variable unset?", part)
	case *field != "":
		*field += ","
	}
	*field += value
	return s, nil
}
