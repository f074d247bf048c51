package project

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
)

// Selector matches an object if each part that is set does. A part is a list of globs, of which one must match.
type Selector struct {
	Group, Kind, Name, Namespace []string
	Labels                       map[string]string
}

// Selectors matches an object if one of them does.
type Selectors []Selector

// Match takes the object's identity apart from it, with the namespace that it will be in.
func (list Selectors) Match(id object.ID, o *manifest.Object) bool {
	return slices.ContainsFunc(list, func(s Selector) bool { return s.match(id, o) })
}

func (s Selector) match(id object.ID, o *manifest.Object) bool {
	part := func(patterns []string, value string) bool { return patterns == nil || glob.MatchAny(patterns, value) }
	inGroup := part(s.Group, id.Group) || id.Group == "" && slices.Contains(s.Group, "core")
	if !inGroup || !part(s.Kind, id.Kind) || !part(s.Name, id.Name) || !part(s.Namespace, id.Namespace) {
		return false
	}
	for key, pattern := range s.Labels {
		label := o.Metadata().Get("labels", key)
		value := label.Text()
		if label.Type() != object.String {
			value = string(label)
		}
		if label == nil || !glob.Match(pattern, value) {
			return false
		}
	}
	return true
}

// Check reports a malformed glob.
func (s Selector) Check() error {
	patterns := slices.Concat(s.Group, s.Kind, s.Name, s.Namespace)
	for _, pattern := range s.Labels {
		patterns = append(patterns, pattern)
	}
	for _, pattern := range patterns {
		if err := glob.Check(pattern); err != nil {
			return err
		}
	}
	return nil
}
